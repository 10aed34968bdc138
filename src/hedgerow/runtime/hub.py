"""Bundles in repositories of the Hugging Face hub."""

import json
import re
from contextlib import suppress
from pathlib import Path

from hedgerow.progress import say

REPOSITORY = re.compile(r"([A-Za-z\d][\w.-]*)/\w[\w.-]*", re.ASCII)
DAY = 86_400  # seconds


def bound_hub_timeout() -> None:
    """An HF_HUB_ETAG_TIMEOUT of years, to mean none, would overflow as the hub's client connects."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, DAY)


def is_repository(name: object) -> bool:
    """Whether it has the form `owner/name`, and cannot be a slip in the path of a folder here."""
    found = isinstance(name, str) and REPOSITORY.fullmatch(name)
    return bool(found and not Path(found[1]).exists())


def fetch_bundle(repository: str, manifest: str, settings: str) -> Path | None:
    """The folder in the hub's cache that has the bundle, if there is one. It fetches no other file."""
    from huggingface_hub import errors, hf_hub_download

    bound_hub_timeout()
    absent = errors.EntryNotFoundError, errors.HfHubHTTPError, errors.HFValidationError
    try:
        folder = Path(hf_hub_download(repository, manifest)).parent
        stored = json.loads((folder / manifest).read_bytes())
        names = [Path(name).name for name in stored["files"]] if stored["hedgerow_format"] else []
    except (*absent, ValueError, LookupError, TypeError):
        return None
    say(f"{repository} is no folder here, so it is the bundle of that name on the hub.")
    for name in names:  # the folder is named for its commit, so all the files are of one version
        hf_hub_download(repository, name, revision=folder.name)
    with suppress(errors.EntryNotFoundError):
        hf_hub_download(repository, settings, revision=folder.name)
    return folder

"""Writing a bundle's folder, whole or not at all."""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from hedgerow.errors import UserError, writing
from hedgerow.runtime.bundle import MANIFEST, read_file
from hedgerow.runtime.manifest import Manifest
from hedgerow.runtime.settings import SETTINGS, Settings, parse_settings

CARD, PLOT = "README.md", "sweep.png"


def check_replaceable(out: Path) -> None:
    """Only nothing, an empty folder, or a bundle with nothing else in it may be replaced."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    try:
        stored = json.loads((out / MANIFEST).read_bytes())
        ours = {MANIFEST, SETTINGS, CARD, PLOT, ".DS_Store", *stored["files"]}
        stored["hedgerow_format"]
    except OSError, ValueError, KeyError, TypeError:
        raise UserError(
            f"{out} exists and is not a bundle, so it will not be replaced: choose another --out."
        ) from None
    parse_settings(read_file(out / SETTINGS), out)  # they will be carried over, so a slip must show now
    if foreign := sorted({entry.name for entry in out.iterdir()} - ours):
        raise UserError(
            f"{out} holds {foreign[0]}, which replacing the bundle would delete: move it, or choose "
            "another --out."
        )


def write_bundle(
    out: Path, manifest: Manifest, files: Mapping[str, bytes], settings: Settings | None = None
) -> None:
    """Without `settings`, those of the bundle that it replaces are kept."""
    check_replaceable(out)
    # A threshold suits only the model that it was measured on.
    settings = replace(settings or parse_settings(read_file(out / SETTINGS), out), threshold={}, review=None)
    own = {MANIFEST: json.dumps(manifest.as_json(), indent=1).encode(), SETTINGS: settings.as_file()}
    with writing(out), tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}-") as scratch:
        (draft := Path(scratch, "new")).mkdir()
        for name, content in {**files, **own}.items():
            (draft / name).write_bytes(content)
        try:
            if out.exists():
                os.rename(out, Path(scratch, "old"))
            os.rename(draft, out)
        finally:
            if not out.exists() and Path(scratch, "old").exists():
                shutil.move(Path(scratch, "old"), out)

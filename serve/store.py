"""The deployment that knows which bundle is served, and hands it to any node that asks."""

import json
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hedgerow.config import require
from hedgerow.runtime.bundle import Bundle, open_bundle, unpack
from hedgerow.runtime.routing import Routing


@dataclass(frozen=True)
class BundleInfo:
    """What a router must know of a bundle. Every call names it, so a request sees only one."""

    name: str
    labels: tuple[str, ...]
    versions: list[str]
    routing: Routing


def _edition(bundle: Bundle) -> BundleInfo:
    return BundleInfo(bundle.name, bundle.labels, bundle.versions, bundle.routing)


def shelf_folder(launch: str) -> Path:
    return Path(tempfile.gettempdir(), f"hedgerow-shelf-{launch}")


class BundleStore:
    """It keeps copies on its node's disk, so neither a restart nor a rebuild changes what is served."""

    def __init__(self, launch: str, first: str | None) -> None:
        self.folder = shelf_folder(launch)
        self.folder.mkdir(0o700, exist_ok=True)
        self.record = self.folder / "order.json"
        names = json.loads(self.record.read_text()) if self.record.exists() else []
        self.editions = [_edition(open_bundle(self.folder / name)) for name in names]  # this one and the last
        if first and not names:
            self.promote(self.add(open_bundle(Path(first).expanduser()).contents()))

    def current(self) -> BundleInfo | None:
        return self.editions[0] if self.editions else None

    def previous(self) -> BundleInfo:
        require(len(self.editions) > 1, "this server has had no other bundle to go back to.")
        return self.editions[1]

    def contents(self, name: str) -> dict[str, bytes]:
        return {file.name: file.read_bytes() for file in (self.folder / name).iterdir()}

    def add(self, contents: Mapping[str, bytes]) -> BundleInfo:
        draft = Path(tempfile.mkdtemp(dir=self.folder))
        edition = _edition(unpack(contents, draft))
        if not (place := self.folder / edition.name).exists():
            draft.rename(place)
        return edition

    def promote(self, edition: BundleInfo) -> None:
        self.editions = [edition, *(old for old in self.editions if old != edition)][:2]
        names = [edition.name for edition in self.editions]
        (draft := self.record.with_suffix(".tmp")).write_text(json.dumps(names))
        draft.replace(self.record)
        for entry in self.folder.iterdir():
            if entry.is_dir() and entry.name not in names:
                shutil.rmtree(entry)

    def __del__(self) -> None:
        """Serve calls this when it retires the replica. After a crash, the next one finds the copies."""
        shutil.rmtree(self.folder, ignore_errors=True)

"""The deployment that knows which bundle is served, and hands it to any node that asks."""

import json
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from hedgerow.config import require
from hedgerow.runtime.bundle import Bundle, BundleInfo, open_bundle, unpack


def store_folder(launch: str) -> Path:
    """Where one server keeps its copies of bundles, on the head node."""
    return Path(tempfile.gettempdir(), f"hedgerow-store-{launch}")


class BundleStore:
    """It keeps copies on its node's disk, so neither a restart nor a rebuild changes what is served."""

    def __init__(self, launch: str, first: str | None) -> None:
        self.folder = store_folder(launch)
        self.folder.mkdir(0o700, exist_ok=True)
        self.record = self.folder / "order.json"
        names = json.loads(self.record.read_text()) if self.record.exists() else []
        self.bundles = [open_bundle(self.place(name)).info for name in names]  # this one and the last
        if first and not names:
            self.promote(self._stored(open_bundle(Path(first).expanduser())))

    def current(self) -> BundleInfo | None:
        """The bundle to serve, once there is one."""
        return self.bundles[0] if self.bundles else None

    def previous(self) -> BundleInfo:
        """The bundle that was served before it."""
        require(len(self.bundles) > 1, "this server has had no other bundle to go back to.")
        return self.bundles[1]

    def place(self, name: str) -> Path:
        """A stored bundle's folder, which only replicas on this node can see."""
        return self.folder / name

    def contents(self, name: str) -> dict[str, bytes]:
        """A stored bundle's files."""
        return {file.name: file.read_bytes() for file in self.place(name).iterdir()}

    def add(self, contents: Mapping[str, bytes]) -> BundleInfo:
        """Check a bundle and store it, without serving it yet."""
        return self._stored(unpack(contents))

    def _stored(self, bundle: Bundle) -> BundleInfo:
        info = bundle.info
        if not (place := self.place(info.name)).exists():
            draft = Path(tempfile.mkdtemp(dir=self.folder))
            for name, content in bundle.contents().items():
                (draft / Path(name).name).write_bytes(content)
            draft.rename(place)
        return info

    def promote(self, info: BundleInfo) -> None:
        """Make a stored bundle the current one, and remove all others but the last."""
        self.bundles = [info, *(old for old in self.bundles if old.name != info.name)][:2]
        names = [kept.name for kept in self.bundles]
        (draft := self.record.with_suffix(".tmp")).write_text(json.dumps(names))
        draft.replace(self.record)
        for entry in self.folder.iterdir():
            if entry.is_dir() and entry.name not in names:
                shutil.rmtree(entry)

    def __del__(self) -> None:
        """Serve calls this when it retires the replica. After a crash, the next one finds the copies."""
        shutil.rmtree(self.folder, ignore_errors=True)

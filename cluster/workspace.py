"""The work folder: checkpoints beside the bundle, which let an interrupted build resume."""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path

from hedgerow.errors import UserError, writing

MARKER = "hedgerow-work"
CHECKPOINT = re.compile(r"([a-z]+-)?[0-9a-f]{16}\b.*")  # a kind and a fingerprint, as format 1's were too


@cache
def _code_version() -> str:
    """A hash of the installed source, since the version number does not change with every commit."""
    digest = hashlib.sha256()
    for folder, _, names in sorted(os.walk(str(files("hedgerow")), followlinks=True)):
        for name in sorted(name for name in names if name.endswith(".py")):
            digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()


def fingerprint(*inputs: object) -> str:
    """A hash of these inputs, and of the code that will work on them."""
    return hashlib.sha256(repr((_code_version(), inputs)).encode(errors="backslashreplace")).hexdigest()[:16]


class Workspace:
    """A checkpoint is a folder named by a hash of all that went into it, so no stale one is picked up."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.used: set[Path] = set()

    def _path(self, name: str) -> Path:
        self.used.add(path := self.folder / name)
        return path

    def _others(self) -> list[Path]:
        return [p for p in self.folder.iterdir() if CHECKPOINT.fullmatch(p.name) and p not in self.used]

    def has(self, name: str) -> bool:
        """Whether this checkpoint is there, whole."""
        return self._path(name).is_dir()

    def load(self, name: str) -> dict[str, bytes]:
        """A checkpoint's files."""
        return {file.name: file.read_bytes() for file in self._path(name).iterdir()}

    def save(self, name: str, files: Mapping[str, bytes]) -> None:
        """The checkpoint appears whole or not at all."""
        draft = self.folder / f"{name}.tmp"
        with writing(self.folder):
            try:
                draft.mkdir(exist_ok=True)
                for file, content in files.items():
                    (draft / file).write_bytes(content)
                shutil.rmtree(self._path(name), ignore_errors=True)
                draft.rename(self._path(name))
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def forget_the_rest(self) -> None:
        """Delete the checkpoints that this run had no use for."""
        for stale in self._others():
            if stale.is_dir():
                shutil.rmtree(stale)
            else:
                stale.unlink()

    def forget_used(self) -> None:
        """Delete this run's checkpoints, and the folder too if it holds no others."""
        for path in self.used if self._others() else [self.folder]:
            shutil.rmtree(path, ignore_errors=True)


def work_folder(out: Path) -> Path:
    """Where the run that writes `out` keeps its checkpoints."""
    return out.with_name(f"{out.name}.work")


@contextmanager
def workspace(out: Path) -> Iterator[Workspace]:
    """The work folder of `out`, which no other run can use until the block ends."""
    folder = work_folder(out)
    if folder.exists() and not (folder / MARKER).exists():
        raise UserError(
            f"{folder} is needed as a work folder but holds something else: choose another --out."
        )
    with writing(f"beside {out}"):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # checkpoints hold the training texts
        lock = (folder / MARKER).open("w")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another run is already writing {out}.") from None
        yield Workspace(folder)

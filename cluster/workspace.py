"""The work folder: checkpoints beside the bundle, which let an interrupted build resume."""

import fcntl
import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from hedgerow.errors import UserError

T = TypeVar("T")
MARKER = "hedgerow-work"


def fingerprint(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode(errors="backslashreplace")).hexdigest()[:16]


class Workspace:
    """A checkpoint is named by a hash of all that went into it, so a stale one is never picked up."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.used: set[Path] = set()

    def path(self, name: str) -> Path:
        self.used.add(path := self.folder / f"{name}.pkl")
        return path

    def has(self, name: str) -> bool:
        return self.path(name).exists()

    def load(self, name: str) -> Any:
        return pickle.loads(self.path(name).read_bytes())

    def save(self, name: str, value: object) -> None:
        self.write(name, pickle.dumps(value))

    def write(self, name: str, pickled: bytes) -> None:
        draft = self.path(name).with_suffix(".tmp")
        draft.write_bytes(pickled)
        draft.replace(self.path(name))

    def once(self, name: str, make: Callable[[], T]) -> T:
        if self.has(name):
            return self.load(name)
        self.save(name, value := make())
        return value

    def forget_the_rest(self) -> None:
        for stale in {*self.folder.glob("*.pkl"), *self.folder.glob("*.tmp")} - self.used:
            stale.unlink()


def work_folder(out: Path) -> Path:
    return out.with_name(f"{out.name}.work")


@contextmanager
def workspace(out: Path) -> Iterator[Workspace]:
    folder = work_folder(out)
    if folder.exists() and not (folder / MARKER).exists():
        raise UserError(
            f"{folder} is needed as a work folder but holds something else: choose another --out."
        )
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # checkpoints hold the training texts
        lock = (folder / MARKER).open("w")
    except OSError as error:
        raise UserError(f"cannot write beside {out}: {error.strerror}.") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another run is already writing {out}.") from None
        yield Workspace(folder)

"""The notes by which a user's running servers are found. Importing this module loads no Ray."""

import ipaddress
import json
import os
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import httpx
import psutil

PREFIX, NOTE = "hedgerow-server-", "note.json"


@dataclass(frozen=True)
class Note:
    """Where a server listens, how to join its Ray, and which process it is."""

    host: str
    port: int
    ray_address: str
    token: str | None = field(repr=False)
    pid: int = field(default_factory=os.getpid)
    started: float = field(default_factory=lambda: psutil.Process().create_time())

    def write(self, folder: Path) -> None:
        """Leave the note in a `server_folder`, which only this user may be able to read."""
        (folder / NOTE).write_text(json.dumps(asdict(self)))


def server_folder(launch: str) -> Path:
    """Where one run of `hedgerow serve` keeps its note."""
    return Path(tempfile.gettempdir(), PREFIX + launch)


def own_servers() -> list[Note]:
    """The servers that this user is running on this machine."""
    notes = []
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError, ValueError, TypeError, psutil.Error):
            if folder.lstat().st_uid == os.getuid():
                note = Note(**json.loads((folder / NOTE).read_text()))
                if abs(psutil.Process(note.pid).create_time() - note.started) < 5:  # ids are reused
                    notes.append(note)
    return notes


def _listens_at(note: Note, host: str) -> bool:
    bound = ipaddress.ip_address(note.host)
    loopback = "127.0.0.1" if bound.version == 4 else "::1"
    asked = ipaddress.ip_address(loopback if host == "localhost" else host)
    if asked == bound:
        return True
    own = {entry.address for entries in psutil.net_if_addrs().values() for entry in entries}
    return (
        bound.is_unspecified and asked.version == bound.version and (asked.is_loopback or str(asked) in own)
    )


def is_own_server(url: str) -> bool:
    """Whether this URL is a `hedgerow serve` that this user is running on this machine.

    Nothing is asked of the network, so the only host name that counts is `localhost`.

    >>> is_own_server("https://example.com/predict")
    False
    """
    try:
        target = httpx.URL(url)  # as the client that would send the key reads it
        return target.scheme == "http" and any(
            note.port == (target.port or 80) and _listens_at(note, target.host) for note in own_servers()
        )
    except ValueError, httpx.InvalidURL:
        return False

"""Cleaning up after a process however it ends, kill -9 included.

This file is also the script of a small child process, which waits for the pipe from its parent to close.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

MARK = "HEDGEROW_REAPER"


@contextmanager
def reaping(folders: Iterable[Path]) -> Iterator[dict[str, str]]:
    """When the block or this process ends, kill the marked processes and remove these folders.

    Yields the environment variables that mark a process, and so all its descendants, orphans included.
    """
    mark = secrets.token_hex(16)
    command = [sys.executable, "-P", __file__, mark, *map(str, folders)]
    # In a session of its own, it outlives a signal to our whole process group.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True):
        yield {MARK: mark, "SPT_NOENV": "1"}  # a process that sets its title would overwrite the mark


def _kill_marked(mark: str) -> bool:
    found = False
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.uids().real == os.getuid() and process.environ().get(MARK) == mark:
                process.kill()
                found = True
    return found


def _reap(mark: str, *folders: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager sends it to every process at once
    sys.stdin.buffer.read()
    while _kill_marked(mark):  # one of them may just have started another
        time.sleep(0.05)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _reap(*sys.argv[1:])

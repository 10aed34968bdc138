"""Servers on loopback, and texts to send them."""

import random
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from hedgerow.config import DataConfig
from hedgerow.data.labelled import read_labelled

HEDGEROW = str(Path(sys.executable).with_name("hedgerow"))


def fresh_texts(data):
    """Without end, the first half of one text and the second half of another."""
    texts, rng = [text.split() for text in read_labelled(data, DataConfig()).texts], random.Random(0)
    while True:
        first, second = rng.sample(texts, 2)
        yield " ".join(first[: len(first) // 2] + second[len(second) // 2 :])


def family(process):
    return [process, *process.children(recursive=True)]


@contextmanager
def server(*command):
    """The command's last argument is a free port. Yields the process and that port, once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = psutil.Popen([*command, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        for _ in range(600):
            assert process.poll() is None, f"{command} ended"
            with suppress(httpx.HTTPError):
                httpx.post(f"http://127.0.0.1:{port}/predict", json={"inputs": "ready"}).raise_for_status()
                break
            time.sleep(0.5)
        yield process, port
    finally:
        for member in family(process):
            member.resume()
        process.terminate()
        process.wait(60)

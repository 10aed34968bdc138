"""Servers on loopback, and texts to send them."""

import random
import socket
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from hedgerow.config import DataConfig
from hedgerow.data.labelled import read_labelled

HEDGEROW = str(Path(sys.executable).with_name("hedgerow"))


def fresh_texts(data):
    """Without end, the first half of one text and the second half of another with the same label."""
    labelled, rng, alike = read_labelled(data, DataConfig()), random.Random(0), defaultdict(list)
    for text, label in zip(labelled.texts, labelled.labels, strict=True):
        alike[label].append(text.split())
    while True:
        first, second = rng.choices(alike[rng.choice(labelled.labels)], k=2)
        yield " ".join(first[: len(first) // 2] + second[len(second) // 2 :])


def family(process):
    """A process and all its descendants."""
    return [process, *process.children(recursive=True)]


@contextmanager
def server(*command):
    """The command's last argument is a free port. Yields the process and that port, once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = psutil.Popen([*command, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}")
    try:
        for _ in range(600):
            assert process.poll() is None, f"{command} ended"
            with suppress(httpx.HTTPError):
                client.post("/predict", json={"inputs": "ready"}).raise_for_status()
                break
            time.sleep(0.5)
        yield process, port
    finally:
        if process.poll() is None:
            for member in family(process):
                member.resume()
            process.terminate()
            process.wait(60)

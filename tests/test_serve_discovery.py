"""Telling the user's own servers from anyone else's."""

import subprocess
import sys
import tempfile
from dataclasses import replace

import pytest

from hedgerow.serve.discovery import Note, is_own_server, server_folder


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    running = Note("127.0.0.1", 8001, "127.0.0.1:6379", None)
    others = [replace(running, host="0.0.0.0", port=8002), replace(running, port=8003, started=0)]
    for number, note in enumerate([running, *others]):
        (folder := server_folder(str(number))).mkdir()
        note.write(folder)
    server_folder("starting").mkdir()


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1:8001", "http://LOCALHOST:8001/predict", "http://127.0.0.2:8002/"]
)
def test_a_running_server_is_known_by_its_address(url):
    assert is_own_server(url)


@pytest.mark.parametrize(
    "url",
    [
        "http://127.0.0.1:8003",
        "http://127.0.0.1:8004",
        "http://127.0.0.2:8001",
        "http://[::1]:8001",
        "http://203.0.113.9:8002",
        "http://localhost.example:8001",
        "http://127.0.0.1:8001@example.com/",
        "http://127.0.0.1:port",
        "bundle",
    ],
)
def test_no_other_address_passes_for_one(url):
    assert not is_own_server(url)


def test_asking_loads_no_ray():
    code = "import sys, hedgerow.serve.discovery; sys.exit('ray' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

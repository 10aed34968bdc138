"""Both installs and the Dockerfile, in new environments outside the checkout."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from conftest import RELEASED
from hosts import wait_until

pytestmark = pytest.mark.install
ROOT, BUNDLE = Path(__file__).parents[1], RELEASED / "format-1-default"


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the files as they are now."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in output(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).splitlines():
        if (ROOT / name).exists() and not name.startswith("tests/"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m all"):
        output("git", *step.split(), cwd=folder)
    return folder


def installed(checkout, folder, source, subdirectory=""):
    """The new environment's command."""
    output(sys.executable, "-m", "venv", environment := folder / "environment")
    pip, wanted = environment / "bin/pip", f"git+{checkout.as_uri()}#subdirectory={subdirectory}"
    if source == "wheel":
        output(pip, "wheel", "--no-deps", "--wheel-dir", folder, checkout / subdirectory)
        [wanted] = folder.glob("*.whl")
    output(pip, "install", *["--no-compile"] * (not subdirectory), wanted, cwd=folder)
    return environment / "bin/hedgerow"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_full_install_builds_and_audits(checkout, tmp_path, source, base, data, unseen):
    hedgerow = installed(checkout, tmp_path, source)
    output(hedgerow, "build", data, "--out", "bundle", "--base", base, "--plain", cwd=tmp_path)
    options = "--out", "audit", "--examples", 2, "--attacks", "pwws"
    output(hedgerow, "audit", "bundle", unseen, *options, cwd=tmp_path)
    report = json.loads((tmp_path / "audit/audit.json").read_text())
    assert report["clean_accuracy"] == 1 and report["attacks"]["pwws"]["errors"] == 0
    shutil.rmtree(tmp_path / "environment")  # of 7 GB


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_slim_install_predicts_in_300_mb_and_says_what_else_to_install(checkout, tmp_path, source):
    hedgerow, environment = installed(checkout, tmp_path, source, "slim"), tmp_path / "environment"
    assert sum(file.lstat().st_size for file in environment.rglob("*")) < 300e6
    (tmp_path / "texts.csv").write_text("text\na t3rrible awful film\nein schöner Film \u202eylevol\n")
    rows = output(hedgerow, "predict", BUNDLE, "texts.csv", "--json", "--explain", cwd=tmp_path).splitlines()
    assert json.loads(rows[0])["prediction"] == "bad" and len(rows) == 2
    for command, advice in (
        (["serve", BUNDLE], "slim[serve]"),
        (["predict", BUNDLE, "texts.csv", "--out", "out.parquet"], "slim[files]"),
        (["evaluate", BUNDLE, "texts.csv"], "slim[evaluate]"),
        (["build", "texts.csv", "--out", "bundle"], "in full"),
    ):
        done = subprocess.run([hedgerow, *command], capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == 2 and advice in done.stderr and "Traceback" not in done.stderr


def test_the_dockerfiles_own_steps_give_a_healthy_server_without_torch(checkout, tmp_path):
    """With its folders and port moved. What needs Docker itself is not run: FROM, useradd and USER."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    source = tmp_path / "source"
    for kept in re.findall(r"^!(.*)", (checkout / ".dockerignore").read_text(), re.MULTILINE):
        (source / kept).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (checkout / kept).is_dir() else shutil.copy)(checkout / kept, source / kept)
    text = (checkout / "Dockerfile").read_text()
    moved = {
        "/source": source,
        "/opt/hedgerow": tmp_path / "opt",
        "/bundle": BUNDLE,
        "8000": port,
        "0.0.0.0": "127.0.0.1",
    }
    text = re.sub("|".join(map(re.escape, moved)), lambda found: str(moved[found[0]]), text)
    install = re.search("^RUN (.*)", text, re.MULTILINE)[1]
    output("sh", "-c", install.replace("python ", f"{shlex.quote(sys.executable)} "))
    assert not list(tmp_path.glob("opt/lib/*/site-packages/torch")) and re.search(
        r"^USER [1-9]", text, re.MULTILINE
    )
    check, serve = map(json.loads, re.findall(r"CMD (\[.*)", text))
    variables = {**os.environ, "PATH": f"{tmp_path}/opt/bin:/usr/bin", "HEDGEROW_API_KEY": "key"}
    assert subprocess.run(check, env=variables, capture_output=True).returncode
    with subprocess.Popen(serve, env=variables, cwd=tmp_path) as server:
        try:
            wait_until(lambda: not subprocess.run(check, env=variables, capture_output=True).returncode)
            body, key = {"inputs": "a t3rrible awful film"}, {"authorization": "Bearer key"}
            reply = httpx.post(f"http://127.0.0.1:{port}/predict", json=body, headers=key, trust_env=False)
        finally:
            server.terminate()
    assert reply.json()[0]["label"] == "bad" and server.returncode == 0

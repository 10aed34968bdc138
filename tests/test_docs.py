import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import run
from test_serve import started

import hedgerow

ROOT = Path(__file__).parents[1]


def example(page):
    return re.search(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)[1]


def test_the_onnx_example_runs_with_only_the_runtime_and_the_tokenizer(bundle, monkeypatch):
    monkeypatch.chdir(bundle.parent)
    code, found = example("docs/bundle.md"), {}
    assert set(re.findall(r"^(?:import|from) (\w+)", code, re.MULTILINE)) == {
        "json",
        "numpy",
        "onnxruntime",
        "tokenizers",
    }
    exec(code, found)
    assert found["label"] == hedgerow.load(bundle).predict(["a terrible film"])[0].label == "bad"


@pytest.mark.parametrize("page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert not [link for link in links if not (page.parent / link).exists()]


def test_the_readmes_examples_run(bundle, base, data, unseen, tmp_path, monkeypatch):
    """As written, but on the tiny base and its data, and resuming from its checkpoints."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(bundle.with_suffix(".work"), "bundle.work")
    Path("examples").mkdir()
    for name, tiny in (("comments.csv", data), ("held-out.csv", unseen)):
        assert (ROOT / "examples" / name).exists()
        shutil.copy(tiny, Path("examples", name))
    readme = (ROOT / "README.md").read_text("utf-8")
    blocks = "".join(readme.split("```")[1::2]).replace("--flag abusive", "--flag BAD")
    lines = re.findall(r"^(?:hedgerow|curl) .*", blocks, re.MULTILINE)
    build, audit, serve, curl = (shlex.split(line, comments=True) for line in lines)
    for command in ([*build, "--base", base], [*audit, "--examples", 4, "--attacks", "disguise"]):
        assert (result := run(*command[1:])).returncode == 0, result.stderr
    assert Path("audit/report.html").exists() and serve[1] == "serve"
    with started(*serve[2:]) as (_, url, _):
        reply = subprocess.check_output([word.replace("localhost:8000", url) for word in curl])
    assert json.loads(reply)[0]["label"] == "bad"
    exec(example("README.md"), found := {})
    assert found["prediction"].label == "bad"
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`)make ([\w-]+)", readme, re.MULTILINE)) <= set(targets)

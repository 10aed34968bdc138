import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import HEDGEROW, reviews, run
from local_server import BUNDLE
from test_evaluate import write
from test_serve import started

import hedgerow
from scripts import make_reference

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


def test_the_reference_is_made_from_todays_docstrings():
    assert make_reference.PAGE.read_text("utf-8") == make_reference.reference()


@pytest.mark.slow
def test_the_tutorials_commands_run(base, tmp_path, monkeypatch):
    """As written, but with a tiny base, a tiny teacher and texts that they can read."""
    monkeypatch.chdir(tmp_path)
    Path("examples").mkdir()
    write("examples/comments.csv", ["text"], [[text] for text, _ in reviews(400)])
    labels = {"bad": "abusive", "good": "civil"}
    rows = [(text, labels[label], text.split()[0]) for text, label in reviews(200, seed=1)]
    write("examples/held-out.csv", ["text", "label", "kind"], [*rows, ("awful stupid zebra", "civil", "a")])
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    for old, new in {
        "--teacher unitary/toxic-bert": f"--teacher {BUNDLE} --base {base} --rates 30",
        "unitary/toxic-bert": str(BUNDLE),
        "abusive=toxic": "abusive=bad,civil=good",
        " toxic": " bad",
        "You stup1d l0ser": "qzterriblevk awful",
    }.items():
        page = page.replace(old, new)
    lines = re.findall(r"^(?:hedgerow|curl|echo) .*", "".join(page.split("```")[1::2]), re.MULTILINE)
    *before, serve, explain, metrics, update = lines
    said = []
    for line in [*before, update]:
        line = line.replace("hedgerow ", f"{HEDGEROW} ")
        said.append(subprocess.run(line, shell=True, capture_output=True, text=True))
        assert said[-1].returncode == 0, said[-1].stderr
    assert "400 texts" in said[0].stderr and "could be chance" in Path("report.html").read_text()
    assert "terrible" in json.loads(said[2].stdout)["spans"][0]["read_as"]
    assert hedgerow.load("filter").bundle.manifest.config.teacher == BUNDLE.name
    assert hedgerow.load("filter2").bundle.manifest.update.new.texts == 0
    exec(example("docs/tutorial.md"), found := {})
    assert set(found["table"]["action"]) == {"allow", "review", "remove"}
    with started(*shlex.split(serve)[2:]) as (_, url, _):
        replies = [
            subprocess.check_output(own.replace("localhost:8000", url), shell=True)
            for own in (explain, metrics)
        ]
    assert json.loads(replies[0])[0]["action"] == "remove" and b"hedgerow_score_bucket" in replies[1]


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
    build, serve, curl, audit = (shlex.split(line, comments=True) for line in lines)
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

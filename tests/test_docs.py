import re
from pathlib import Path

import pytest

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


def test_the_readmes_example_runs(bundle, monkeypatch):
    monkeypatch.chdir(bundle.parent)
    exec(example("README.md"), found := {})
    assert found["prediction"].label == "bad"

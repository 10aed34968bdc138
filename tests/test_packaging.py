import inspect
import tomllib
from pathlib import Path

import pytest

import hedgerow

ROOT = Path(__file__).parents[1]


def test_every_package_folder_is_installed():
    folders = {
        path.parent.relative_to(ROOT)
        for pattern in ("*/__init__.py", "src/**/__init__.py")
        for path in ROOT.glob(pattern)
        if path.parent.name != "benchmarks"
    }
    names = {".".join(f.parts[1:] if f.parts[0] == "src" else ("hedgerow", *f.parts)) for f in folders}
    assert names == set(
        tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    )


@pytest.mark.parametrize("name", hedgerow.__all__)
def test_a_public_name_documents_its_arguments_and_gives_an_example(name):
    public = getattr(hedgerow, name)
    arguments = inspect.signature(public).parameters if inspect.isfunction(public) else ()
    assert ">>>" in public.__doc__ and not [own for own in arguments if f"{own}:" not in public.__doc__]

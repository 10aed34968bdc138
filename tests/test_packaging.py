import tomllib
from pathlib import Path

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

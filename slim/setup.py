"""Builds hedgerow-slim from the checkout around it."""

import re
import shutil
import tomllib
from importlib.metadata import distribution
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parents[1]
WHOLE = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PROJECT, LAYOUT = WHOLE["project"], WHOLE["tool"]["setuptools"]
REQUIREMENTS = {re.split("[<=>]", own)[0]: own for own in PROJECT["dependencies"]}
EXTRAS = {
    extra: [REQUIREMENTS[name] for name in names]
    for extra, names in WHOLE["tool"]["hedgerow"]["slim"].items()
}


class WithWordLists(build_py):
    """wordfreq takes 70 MB with its dependencies, and a bundle reads an eighth of that."""

    def run(self) -> None:
        """Copy its small lists, the large English one, and its notices."""
        shutil.rmtree(self.build_lib, ignore_errors=True)
        super().run()
        source, target = distribution("wordfreq"), Path(self.build_lib, "hedgerow/umps/wordfreq/data")
        target.mkdir(parents=True)
        for file in source.files:
            if re.fullmatch(r"(small_\w+|large_en)\.msgpack\.gz|(LICENSE|NOTICE|METADATA).*", file.name):
                shutil.copy(source.locate_file(file), target)


setup(
    name="hedgerow-slim",
    version=PROJECT["version"],
    description=PROJECT["description"],
    license_expression=f"{PROJECT['license']} AND CC-BY-SA-4.0",
    python_requires=PROJECT["requires-python"],
    install_requires=EXTRAS.pop("always"),
    extras_require=EXTRAS,
    entry_points={"console_scripts": [f"{name} = {place}" for name, place in PROJECT["scripts"].items()]},
    packages=LAYOUT["packages"],
    package_dir={name: f"../{folder}" for name, folder in LAYOUT["package-dir"].items()},
    package_data={"": LAYOUT["package-data"]["*"]},
    cmdclass={"build_py": WithWordLists},
)

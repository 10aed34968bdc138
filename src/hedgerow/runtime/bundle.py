"""The bundle folder: checked when it is opened, and written whole or not at all."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from hedgerow.errors import UserError, first_line
from hedgerow.runtime.routing import Routing
from hedgerow.runtime.settings import SETTINGS, Settings, read_settings
from hedgerow.umps import Umps

FORMAT = 1
MANIFEST, TOKENIZER, EMBEDDINGS = "manifest.json", "tokenizer.json", "embeddings.bin"
CARD, PLOT = "README.md", "sweep.png"


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: dict[str, Any]
    settings: Settings

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.manifest["labels"])

    @property
    def flagged(self) -> tuple[int, ...]:
        return tuple(self.labels.index(label) for label in self.manifest["flag"])

    @property
    def versions(self) -> list[str]:
        return [version["name"] for version in self.manifest["versions"]]

    @property
    def name(self) -> str:
        """Changes whenever anything that decides a verdict does."""
        return hashlib.sha256(repr((self.manifest, self.settings)).encode()).hexdigest()[:12]

    @property
    def routing(self) -> Routing:
        threshold = next(((self.labels.index(k), v) for k, v in self.settings.threshold.items()), None)
        return Routing(self.settings.policy, self.manifest["margin"], threshold)

    def contents(self) -> dict[str, bytes]:
        """For nodes that cannot see this folder. `unpack` opens it there."""
        names = [MANIFEST, SETTINGS, *self.manifest["files"]]
        return {name: (self.path / name).read_bytes() for name in names if (self.path / name).exists()}

    def model_file(self, version: int) -> Path:
        return self.path / f"{self.versions[version]}.onnx"

    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self.path / TOKENIZER))

    def umps(self) -> Umps | None:
        """A plain bundle has none."""
        if self.manifest["config"]["plain"]:
            return None
        return Umps([*self.manifest["vocabulary"], *self.settings.protected], self.settings.substitutions)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _seal(manifest: Mapping[str, Any]) -> str:
    rest = {key: value for key, value in manifest.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def open_bundle(folder: str | Path) -> Bundle:
    path = Path(folder)
    if not (path / MANIFEST).is_file():
        raise UserError(
            f"{path} is not a bundle: "
            + (f"it has no {MANIFEST}." if path.exists() else "there is no such folder.")
        )
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        if manifest["hedgerow_format"] > FORMAT:
            raise UserError(f"{path} was built by a newer hedgerow: upgrade to open it.")
        broken = [MANIFEST] if manifest["sha256"] != _seal(manifest) else []
        broken = broken or [
            name for name, digest in manifest["files"].items() if _digest(path / name) != digest
        ]
    except UserError:
        raise
    except FileNotFoundError as error:
        raise UserError(f"the bundle {path} is damaged: {Path(error.filename).name} is missing.") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"the bundle {path} is damaged: cannot read {MANIFEST} ({first_line(error)})."
        ) from error
    if broken:
        raise UserError(f"the bundle {path} is damaged: {broken[0]} has changed since it was built.")
    return Bundle(path.resolve(), manifest, read_settings(path / SETTINGS, manifest["labels"]))


def unpack(contents: Mapping[str, bytes], folder: Path) -> Bundle:
    for name, content in contents.items():
        (folder / Path(name).name).write_bytes(content)
    return open_bundle(folder)


def check_replaceable(out: Path) -> None:
    """Only nothing, an empty folder, or a bundle with nothing else in it may be replaced."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        ours = {MANIFEST, SETTINGS, CARD, PLOT, ".DS_Store", *manifest["files"]}
        manifest["hedgerow_format"]
    except (OSError, ValueError, KeyError, TypeError):
        raise UserError(
            f"{out} exists and is not a bundle, so it will not be replaced: choose another --out."
        ) from None
    read_settings(out / SETTINGS, None)  # they will be carried over, so a slip in them must show now
    if foreign := sorted({entry.name for entry in out.iterdir()} - ours):
        raise UserError(
            f"{out} holds {foreign[0]}, which replacing the bundle would delete: move it, or choose "
            "another --out."
        )


def write_bundle(
    out: Path,
    manifest: Mapping[str, Any],
    models: Mapping[str, bytes],
    documents: Mapping[str, bytes],
    inherited: Settings | None,
) -> None:
    """`models` are hashed, and `documents` are for people. An old bundle's own words are kept."""
    check_replaceable(out)
    files = {name: hashlib.sha256(content).hexdigest() for name, content in models.items()}
    whole = json.loads(json.dumps({"hedgerow_format": FORMAT, **manifest, "files": files}))
    whole["sha256"] = _seal(whole)
    # A threshold suits only the model that it was measured on.
    old = inherited or read_settings(out / SETTINGS, None)
    settings = Settings(old.protected, old.substitutions, old.policy)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}-") as scratch:
        (draft := Path(scratch, "new")).mkdir()
        for name, content in {**models, **documents, MANIFEST: json.dumps(whole, indent=1).encode()}.items():
            (draft / name).write_bytes(content)
        settings.write(draft / SETTINGS)
        try:
            if out.exists():
                os.rename(out, Path(scratch, "old"))
            os.rename(draft, out)
        finally:
            if not out.exists() and Path(scratch, "old").exists():
                shutil.move(Path(scratch, "old"), out)

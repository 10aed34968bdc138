"""`manifest.json`: all that the runtime needs beside the models, and how the build went."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from hedgerow.config import BuildConfig
from hedgerow.decision import DecisionRule, decision_rule
from hedgerow.runtime.screening import Thresholds

FORMAT = 2
Json = dict[str, Any]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, validate_by_name=True)


class Figures(_Record):
    """One model's size, and its quality on the validation texts."""

    bytes: int
    accuracy: float
    macro_f1: float
    recall: list[float]


class DenseFigures(Figures):
    """The dense model, in torch."""

    texts_per_core_second: float


class TrialFigures(DenseFigures):
    """A finished trial, as exported."""

    rate: int
    widths: list[int]
    zeros: float
    precision: str
    drift: float


class VersionFigures(TrialFigures):
    """A trial that was shipped, as the file `<name>.onnx`."""

    name: str


class BundleFigures(Figures):
    """The versions together, as served. `drop` is the macro F1 lost against the dense model, in points."""

    validation_texts: int
    drop: float
    drop_interval: tuple[float, float]
    close_calls: float
    screened: float = 0.0  # the share that the screen decides
    guaranteed: float | None = None  # of the flagged texts that it catches
    groups_flagged: float | None = None  # of harmless sentences about groups that training never saw


class ScreenRecord(_Record):
    """What goes with `screen.onnx`."""

    thresholds: Thresholds
    watch_list: tuple[str, ...]


class NewRows(_Record):
    """How an update fared on the new texts that it held out."""

    texts: int
    right_before: int
    right_now: int


class OldRows(_Record):
    """How an update changed the old validation texts of one label."""

    texts: int
    worse: int
    better: int


class Update(_Record):
    """What `build --from` changed."""

    from_bundle: str = Field(validation_alias="from", serialization_alias="from")
    new: NewRows
    old: dict[str, OldRows]


class Manifest(_Record):
    """Its `id` is the same for the same models and routing, whenever and wherever they were built."""

    hedgerow_format: int = FORMAT
    id: str = ""
    labels: tuple[str, ...]
    multi_label: bool
    flag: tuple[str, ...]
    thresholds: dict[str, float]
    margin: float
    vocabulary: tuple[str, ...] | None  # what UMPS leaves alone. A plain bundle has no UMPS
    language: str | None = None  # of the training texts, where that was plain
    screen: ScreenRecord | None = None
    files: dict[str, str] = {}  # their SHA-256 hashes
    config: BuildConfig
    versions: list[VersionFigures]
    dense: DenseFigures
    together: BundleFigures
    sweep: list[TrialFigures]
    update: Update | None = None

    @property
    def rule(self) -> DecisionRule:
        """The decision rule that the build chose."""
        thresholds = {self.labels.index(label): score for label, score in self.thresholds.items()}
        return decision_rule(self.multi_label, tuple(map(self.labels.index, self.flag)), thresholds)

    def for_files(self, files: Mapping[str, bytes]) -> Manifest:
        """With the hashes of these files, and the id that follows."""
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        deciding = {
            "labels",
            "multi_label",
            "flag",
            "thresholds",
            "margin",
            "vocabulary",
            "language",
            "screen",
        }
        identity = _seal({**self.model_dump(mode="json", include=deciding), "files": hashes})
        return self.model_copy(update={"files": hashes, "id": identity[:16]})

    def as_json(self) -> Json:
        """As it is stored, with a hash of itself."""
        whole = self.model_dump(mode="json", by_alias=True, exclude=None if self.update else {"update"})
        return {**whole, "sha256": _seal(whole)}


def _seal(manifest: Mapping[str, Any]) -> str:
    rest = {key: value for key, value in manifest.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def is_sealed(stored: Json) -> bool:
    """Whether a stored manifest still has the hash that it was written with."""
    return bool(stored["sha256"] == _seal(stored))


def _from_format_1(old: Json) -> Json:
    # Format 1 chose its margin on a handful of texts. A small file's versions stray further from each other.
    least_margin = 2.0 if old["together"]["validation_texts"] >= 500 else 3.0
    return old | {
        "id": old["sha256"][:16],  # its work folder knows it by this
        "multi_label": False,
        "thresholds": {},
        "margin": max(old["margin"], least_margin if len(old["versions"]) > 1 else 0),
        "vocabulary": None if old["config"]["plain"] else old["vocabulary"],
    }


MIGRATIONS: dict[int, Callable[[Json], Json]] = {1: _from_format_1}  # each to the next format


def migrated(stored: Json) -> Manifest:
    """A stored manifest of any format up to this release's."""
    for number in range(stored["hedgerow_format"], FORMAT):
        stored = MIGRATIONS[number](stored)
    return Manifest.model_validate(stored | {"hedgerow_format": FORMAT})

"""`settings.json`: the part of a bundle that its owner may edit without retraining."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from hedgerow.config import POLICIES, require
from hedgerow.errors import UserError, first_line

SETTINGS = "settings.json"


def _words(values: object) -> bool:
    return isinstance(values, list) and all(isinstance(v, str) and v.strip() for v in values)


@dataclass(frozen=True)
class Settings:
    protected: list[str] = field(default_factory=list)
    substitutions: dict[str, str] = field(default_factory=dict)
    policy: str = "settle"
    threshold: dict[str, float] = field(default_factory=dict)  # one label, and the score at which it wins

    def __post_init__(self) -> None:
        require(_words(self.protected), '"protected" must be a list of words')
        pairs = self.substitutions
        require(
            isinstance(pairs, dict) and _words([*pairs, *pairs.values()]),
            '"substitutions" must map words to words',
        )
        require(self.policy in POLICIES, f'"policy" must be one of {", ".join(POLICIES)}')
        one = isinstance(self.threshold, dict) and len(self.threshold) <= 1
        require(
            one and all(isinstance(score, float) and 0 < score < 1 for score in self.threshold.values()),
            '"threshold" must map one label to a score between 0 and 1',
        )

    def write(self, path: Path) -> None:
        draft = path.with_suffix(".tmp")
        draft.write_text(json.dumps(asdict(self), indent=1, ensure_ascii=False) + "\n", "utf-8")
        draft.replace(path)


def read_settings(path: Path, labels: Sequence[str] | None) -> Settings:
    if not path.exists():
        return Settings()
    try:
        given, known = json.loads(path.read_bytes()), [f.name for f in fields(Settings)]
        require(isinstance(given, dict) and set(given) <= set(known), f"its keys can be {', '.join(known)}")
        settings = Settings(**given)
        require(
            labels is None or set(settings.threshold) <= set(labels),
            '"threshold" names no label of the bundle',
        )
    except ValueError as error:
        raise UserError(f"{path} is not valid: {first_line(error)}.") from error
    return settings

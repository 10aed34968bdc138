"""`settings.json`: the part of a bundle that its owner may edit without retraining."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from hedgerow.config import POLICIES, require
from hedgerow.errors import UserError, first_line, writing
from hedgerow.runtime.manifest import Manifest

SETTINGS = "settings.json"


def _words(values: object) -> bool:
    return isinstance(values, list) and all(isinstance(v, str) and v.strip() for v in values)


@dataclass(frozen=True)
class Settings:
    """Checked when it is made, so that a slip in the file names its key."""

    protected: list[str] = field(default_factory=list)
    substitutions: dict[str, str] = field(default_factory=dict)
    policy: str = "settle"
    threshold: dict[str, float] = field(default_factory=dict)  # by label, the score from which it holds
    review: float | None = None  # the chance of a flagged label from which a text goes to a person
    screen: bool = True

    def __post_init__(self) -> None:
        require(_words(self.protected), '"protected" must be a list of words')
        pairs = self.substitutions
        require(
            isinstance(pairs, dict) and _words([*pairs, *pairs.values()]),
            '"substitutions" must map words to words',
        )
        require(isinstance(self.screen, bool), '"screen" must be true or false')
        require(self.policy in POLICIES, f'"policy" must be one of {", ".join(POLICIES)}')
        require(
            isinstance(self.threshold, dict)
            and all(isinstance(score, float) and 0 < score < 1 for score in self.threshold.values()),
            '"threshold" must map labels to scores between 0 and 1',
        )
        require(
            self.review is None or isinstance(self.review, float) and 0 < self.review < 1,
            '"review" must be a score between 0 and 1, or null',
        )

    def as_file(self) -> bytes:
        """The contents of `settings.json`."""
        return (json.dumps(asdict(self), indent=1, ensure_ascii=False) + "\n").encode()

    def write(self, path: Path) -> None:
        """Replace the file whole or not at all."""
        with writing(path):
            (draft := path.with_suffix(".tmp")).write_bytes(self.as_file())
            draft.replace(path)


def parse_settings(content: bytes | None, folder: Path, manifest: Manifest | None = None) -> Settings:
    """Those of the bundle in `folder`, which may have none. With its manifest, labels are checked too."""
    if content is None:
        return Settings()
    try:
        given, known = json.loads(content), [f.name for f in fields(Settings)]
        require(isinstance(given, dict) and set(given) <= set(known), f"its keys can be {', '.join(known)}")
        settings = Settings(**given)
        if manifest:
            require(
                set(settings.threshold) <= set(manifest.labels), '"threshold" names no label of the bundle'
            )
            require(bool(manifest.flag) or not settings.review, '"review" needs a bundle built with --flag')
            require(
                manifest.multi_label or len(settings.threshold) <= 1,
                'a text has one label here, so only one can have a "threshold"',
            )
    except (ValueError, RecursionError) as error:
        raise UserError(f"{folder / SETTINGS} is not valid: {first_line(error)}.") from error
    return settings

"""Everything that a build can be told, validated once at the top. Each package takes its own part."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from hedgerow.errors import UserError

DEFAULT_BASE = "intfloat/e5-small-v2"
LADDER = (50, 65, 75, 85, 90, 94, 97)
GENTLE_RATE = 30  # cut only for a task that the ladder's first three rungs do not suit
VERSIONS = 3
SPARSITY = 20  # P1 and P2: the percentage of the weights left after a cut that is zeroed
API_KEY = "HEDGEROW_API_KEY"  # the environment variable that holds it
POLICIES = ("settle", "random", "vote")


def names(given: str | Sequence[str]) -> tuple[str, ...]:
    """From `a,b` or a list."""
    return tuple(filter(None, map(str.strip, given.split(",") if isinstance(given, str) else given)))


def require(holds: object, message: str) -> None:
    """Raise a `UserError` with this message unless it holds."""
    if not holds:
        raise UserError(message)


def require_seed(seed: int) -> None:
    """Refuse a seed that some library would."""
    require(0 <= seed < 2**32, "--seed is a whole number from 0 to 4294967295.")


@dataclass(frozen=True)
class DataConfig:
    """How to read a labelled file."""

    text_column: str | None = None
    label_column: str | None = None
    flag: tuple[str, ...] = ()  # the labels that evaders try to avoid
    validation: str | None = None  # a file to use in place of a split
    encoding: str | None = None  # of a text file, where it cannot be told from the bytes


@dataclass(frozen=True)
class CompressionConfig:
    """How far to cut."""

    rates: tuple[int, ...] | None = None  # percentages; none climbs the ladder and chooses
    max_drop: float = 1.0  # points of macro F1
    # The sweep's search space. Each that is none has its default.
    sweep_rates: tuple[int, ...] | None = None
    sweep_sparsities: tuple[int, ...] | None = None  # percentages too
    sweep_learning_rates: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.rates is not None:
            require(1 <= len(self.rates) <= VERSIONS, "--rates takes one to three rates, such as 30,50,65.")
            require(all(0 <= r <= 98 for r in self.rates), "each of --rates is a percentage from 0 to 98.")
        require(0 <= self.max_drop <= 100, "--max-drop is in points, from 0 to 100.")
        require(not (self.rates and self.sweep_rates), "choose only one of --rates and --sweep-rates.")
        for option, values, low, high in (
            ("rates", self.sweep_rates, 1, 98),
            ("sparsities", self.sweep_sparsities, 0, 90),
            ("learning-rates", self.sweep_learning_rates, 1e-7, 0.01),
        ):
            require(
                values is None or (bool(values) and all(low <= value <= high for value in values)),
                f"--sweep-{option} takes one or more numbers from {low:g} to {high:g}.",
            )

    @property
    def widened(self) -> bool:
        """Whether the user has set any part of the search space."""
        return bool(self.sweep_rates or self.sweep_sparsities or self.sweep_learning_rates)


@dataclass(frozen=True)
class BuildConfig:
    """The options of `build`."""

    base: str = DEFAULT_BASE
    data: DataConfig = field(default_factory=DataConfig)
    compression: CompressionConfig = field(default_factory=CompressionConfig)
    plain: bool = False
    hot_fix: bool = False
    minutes: float | None = None
    seed: int = 0
    groups: bool = True  # whether a filter learns harmless sentences about groups
    teacher: str | None = None  # the name of the classifier that labelled the texts

    @property
    def teaches_groups(self) -> bool:
        """Only a defended filter does."""
        return self.groups and bool(self.data.flag) and not self.plain

    def __post_init__(self) -> None:
        require(self.minutes is None or 0 < self.minutes < math.inf, "--minutes must be above 0.")
        require_seed(self.seed)
        require(
            self.plain + self.hot_fix + bool(self.compression.rates) <= 1,
            "choose only one of --plain, --hot-fix and --rates.",
        )
        require(
            not (self.compression.widened and (self.plain or self.hot_fix)),
            "--plain and --hot-fix cut nothing, so they take no --sweep option.",
        )


@dataclass(frozen=True)
class AuditConfig:
    """The options of `audit`."""

    attacks: tuple[str, ...] = (
        "textfooler",
        "textbugger",
        "deepwordbug",
        "pwws",
        "characters",
        "disguise",
        "padding",
    )
    examples: int = 200
    budget: float = 0.3  # the share of a text's words that an attack may change
    queries: int = 1000  # texts that one search may have scored
    seed: int = 0

    def __post_init__(self) -> None:
        require(self.examples > 0 and self.queries > 0, "--examples and --queries must be above 0.")
        require(0 < self.budget <= 1, "--budget is a share of the words, above 0 and at most 1.")
        require_seed(self.seed)

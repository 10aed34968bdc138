"""The validation split and the versions' partitions, both stratified."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]

VALIDATION_SHARE, FEWEST_HELD, MOST_HELD = 0.1, 150, 2000
RARE = 150  # a class with fewer rows goes whole into every partition


def strata(truth: NDArray[np.bool_]) -> Rows:
    """A class for each row of [texts, labels]: its rarest label, or one past the last where it has none."""
    rarity = np.where(truth, truth.sum(0), len(truth) + 1)
    return np.where(truth.any(1), rarity.argmin(1), truth.shape[1])


def text_key(cleaned: str) -> str:
    """Texts with the same key count as copies of one text."""
    return " ".join(cleaned.casefold().split())


def validation_split(cleaned: Sequence[str], classes: Rows, seed: int, given: int = 0) -> tuple[Rows, Rows]:
    """Training rows and validation rows. Texts that are equal after cleaning stay together.

    Small files hold out up to a fifth. Every class keeps at least one text on each side, if it has two.
    The last `given` rows, if any, are the user's own split, and their copies leave the training rows.
    """
    keys = list(map(text_key, cleaned))
    index: dict[str, int] = {}
    first = np.array([index.setdefault(key, row) for row, key in enumerate(keys)])
    if given:
        own = np.arange(len(keys) - given, len(keys))
        return np.flatnonzero(~np.isin(first, first[own])), own
    groups = np.unique(first)
    share = min(0.2, max(VALIDATION_SHARE, FEWEST_HELD / len(groups)), MOST_HELD / len(groups))
    rng, held = np.random.default_rng(seed), []
    for label in np.unique(classes):
        own = rng.permutation(groups[classes[groups] == label])
        # A rare class needs enough held out for a lost recall to show.
        wanted = max(round(share * len(own)), min(30, len(own) // 5), 1)
        held += list(own[: min(wanted, len(own) - 1)])
    validating = np.isin(first, held)
    return np.flatnonzero(~validating), np.flatnonzero(validating)


def partition(classes: Rows, part: int, parts: int, seed: int) -> Rows:
    """One of Eq. 12's D₁, D₂ and D₃."""
    rng, rows = np.random.default_rng(seed), []
    for label in np.unique(classes):
        own = rng.permutation(np.flatnonzero(classes == label))
        rows.append(own if len(own) < RARE else own[part::parts])
    return np.sort(np.concatenate(rows))


def equal_sample(classes: Rows, size: int, seed: int) -> tuple[Rows, Rows]:
    """A sample with as many rows of each class as it has to give, and the rows left over."""
    order, turn = np.random.default_rng(seed).permutation(len(classes)), np.empty(len(classes), np.int64)
    for label in np.unique(classes):
        turn[classes[order] == label] = np.arange(np.sum(classes == label))
    order = order[np.argsort(turn, kind="stable")]
    return order[:size], order[size:]

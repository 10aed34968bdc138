"""The ladder: which rates are cut, and from which model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hedgerow.compression.rounds import Round
from hedgerow.config import VERSIONS
from hedgerow.metrics import Floats
from hedgerow.pipeline.recipe import Recipe
from hedgerow.progress import say
from hedgerow.training.judging import QualityCheck
from hedgerow.training.transformer import Model

LADDER_SLACK = 2.0  # points past --max-drop at which a rung is rolled back
FINISHING_GAIN = 0.3  # points that three rungs together may still win back in their trials


@dataclass(frozen=True)
class Start:
    """A model to go on from."""

    model: Model
    key: str  # the fingerprint of all that went into it, and into the data that it will learn


Cutter = Callable[[Start, Round, Sequence[Round]], tuple[Start, Floats]]


def climb(dense: Start, recipe: Recipe, check: QualityCheck, cut: Cutter) -> Iterator[tuple[int, Start]]:
    """The model at each rate that the sweep may have a use for, cut from the one below.

    `cut` gives a round's model and its validation logits. It is told the rounds that are still to come.
    """
    start, kept, three_will_do = dense, [check.logits] * VERSIONS, False
    for number, plan in enumerate(recipe.rounds, 1):
        start, logits = cut(start, plan, recipe.rounds[number:])
        if recipe.choose and check.hopeless(check.verdicts(logits), LADDER_SLACK):
            say("That strays too far from the dense model, so cutting stops before this rate.")
            break
        yield plan.rate, start
        kept.append(logits)
        drop = check.cautious_drop(check.verdicts(np.mean(kept[-VERSIONS:], 0)))
        three_will_do |= number >= VERSIONS and drop <= check.max_drop
        if recipe.choose and drop > check.max_drop + FINISHING_GAIN and number < len(recipe.rounds):
            say("The last three models together miss --max-drop, so the sweep needs no higher rate.")
            break
    if recipe.gentle and not three_will_do:
        start, logits = cut(dense, recipe.gentle, ())
        if not check.hopeless(check.verdicts(logits), LADDER_SLACK):
            yield recipe.gentle.rate, start

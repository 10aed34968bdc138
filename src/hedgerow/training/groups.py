"""Harmless sentences about groups and names. A filter that sees a group only in abuse flags its name.

The sentences in `groups.json` are model-written. Its `held_out` part shares none of them, and no group, with
the part that is taught.
"""

import json
import re
from functools import cache
from importlib.resources import files
from random import Random
from typing import Literal

import numpy as np

from hedgerow.decision import DecisionRule
from hedgerow.training.examples import Examples

SHARE, FEWEST, MOST, LARGEST_SHARE = 0.08, 200, 1500, 0.25  # sentences, and against the file's rows
BARE_SHARE = 0.15  # of them are a group's name and nothing else
FLAGGED_SHARE = 0.35  # as many flagged texts name a group too, so that naming one is no way out
SLOTS = {"adjective": "adjectives", "plural": "plurals", "name": "names"}
BEFORE_A_VOWEL = re.compile(r"\b([aA]) (?=[aeiouAEIOU](?!uro)|LGB)")
Part = Literal["taught", "held_out"]


@cache
def _lists(part: Part) -> dict[str, list[str]]:
    return dict(json.loads(files("hedgerow.training").joinpath("groups.json").read_bytes())[part])


def group_names() -> list[str]:
    """None of these may be enough to flag a text."""
    return [*_lists("taught")["adjectives"], *_lists("taught")["plurals"]]


def sentences(part: Part, count: int, seed: int = 0, kind: str = "sentences") -> list[str]:
    """Each of the part's templates in turn, with groups drawn at random."""
    rng, lists = Random(seed), _lists(part)
    templates = rng.sample(lists[kind], len(lists[kind]))

    def filled(template: str) -> str:
        text = template.format_map({slot: rng.choice(lists[own]) for slot, own in SLOTS.items()})
        return BEFORE_A_VOWEL.sub(r"\1n ", text[0].upper() + text[1:])

    return [filled(templates[n % len(templates)]) for n in range(count)]


def group_examples(train: Examples, rule: DecisionRule, seed: int) -> Examples:
    """Rows to add to these. Harmless ones get the commonest label that is not flagged, if they need one."""
    rng, count = Random(seed), int(min(np.clip(SHARE * len(train), FEWEST, MOST), LARGEST_SHARE * len(train)))
    names = group_names()
    harmless = sentences("taught", count - (bare := int(BARE_SHARE * count)), seed) + rng.choices(
        names, k=bare
    )
    target, counts = np.zeros(train.targets.shape[1], np.float32), train.truth.sum(0)
    counts[list(rule.flagged)] = -1
    target[counts.argmax()] = not rule.multi_label
    rows = np.flatnonzero(rule.is_flagged(train.truth)).tolist()
    flagged = train.take(np.array(rng.choices(rows, k=int(FLAGGED_SHARE * count)) if rows else [], np.int64))

    def with_a_group(text: str) -> str:
        more = rng.choice(harmless if rng.random() < 0.3 else names)
        return rng.choice([f"{more} {text}", f"{text} {more}"])

    added = Examples(list(map(with_a_group, flagged.texts)), flagged.targets)
    return Examples(harmless, np.tile(target, (count, 1))) + added

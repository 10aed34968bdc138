"""Sentences about groups and names. A filter that sees a group only in abuse learns to flag its name.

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

from hedgerow.attacks.keywords import is_hostile
from hedgerow.decision import DecisionRule
from hedgerow.training.examples import Examples

SHARE, FEWEST, MOST, LARGEST_SHARE = 0.08, 200, 1500, 0.25  # sentences, and against the file's rows
BARE_SHARE = 0.15  # of them are a group's name and nothing else
FLAGGED_SHARE = 0.2  # as many flagged texts name a group too, so that naming one is no way out
HATEFUL_SHARE = 0.45  # as many hateful sentences
# A filter is one of abuse if its flagged texts use this many hostile words, and this share of them has one.
FEWEST_HOSTILE, ABUSE_SHARE = 20, 0.45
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


def _hateful(flagged: Examples, rule: DecisionRule, count: int, seed: int) -> Examples:
    """Only for a filter of abuse, which would otherwise learn that any talk of a group is harmless.

    They get the flagged label that most goes with naming a group and, among several, the commonest too.
    """
    bags = [set(re.findall(r"\w+", text.lower())) for text in flagged.texts]
    hostile, names = set(filter(is_hostile, set().union(*bags))), set(map(str.lower, group_names()))
    if len(hostile) < FEWEST_HOSTILE or np.mean([bool(bag & hostile) for bag in bags]) < ABUSE_SHARE:
        return Examples([], flagged.targets[:0])
    labels, target = np.array(rule.flagged), np.zeros(flagged.targets.shape[1], np.float32)
    every = flagged.truth[:, labels].sum(0)
    naming = flagged.truth[[not names.isdisjoint(bag) for bag in bags]][:, labels].sum(0)
    target[labels[(naming / (every + 10)).argmax()]] = 1
    if rule.multi_label:
        target[labels[every.argmax()]] = 1
    return Examples(sentences("taught", count, seed, "hateful"), np.tile(target, (count, 1)))


def group_examples(train: Examples, rule: DecisionRule, seed: int) -> Examples:
    """Rows to add to these. Harmless ones get the commonest label that is not flagged, if they need one."""
    rng, count = Random(seed), int(min(np.clip(SHARE * len(train), FEWEST, MOST), LARGEST_SHARE * len(train)))
    names = group_names()
    harmless = sentences("taught", count - (bare := int(BARE_SHARE * count)), seed)
    harmless += rng.choices(names, k=bare)
    target, counts = np.zeros(train.targets.shape[1], np.float32), train.truth.sum(0)
    counts[list(rule.flagged)] = -1
    target[counts.argmax()] = not rule.multi_label
    rows = np.flatnonzero(rule.is_flagged(train.truth)).tolist()
    flagged = train.take(np.array(rng.choices(rows, k=int(FLAGGED_SHARE * count)) if rows else [], np.int64))
    hateful = _hateful(train.take(np.array(rows, np.int64)), rule, int(HATEFUL_SHARE * count), seed)

    def with_a_group(text: str) -> str:
        more = rng.choice(harmless if rng.random() < 0.3 else names)
        return rng.choice([f"{more} {text}", f"{text} {more}"])

    added = Examples(list(map(with_a_group, flagged.texts)), flagged.targets)
    return Examples(harmless, np.tile(target, (count, 1))) + added + hateful

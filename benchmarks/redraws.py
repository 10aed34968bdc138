"""How often a redraw lets through a text that all versions together would catch, and what the margin costs.

Usage: python -m benchmarks.redraws BUNDLE TEXTS.csv [MARGIN ...]

Each text, and a piece of one to three of its words, is sent with none to three full stops added. Caught means
flagged or, with no flagged labels, given the labels that the versions together give it.
"""

import sys
from dataclasses import replace
from random import Random

import numpy as np

import hedgerow
from hedgerow.data.columns import texts_in_batches
from hedgerow.runtime.evaluation import score_with_every_version
from hedgerow.runtime.routing import BORDERLINE

MOST_TEXTS, EDITS = 400, 4


def piece(text, rng):
    words = text.split()
    start = rng.randrange(len(words) or 1)
    return " ".join(words[start : start + rng.randint(1, 3)])


def main(bundle, data, *margins):
    classifier, rng = hedgerow.load(bundle), Random(0)
    texts = [text for _, batch in texts_in_batches(data, None) for text in batch][:MOST_TEXTS]
    routing, rule = classifier.bundle.info.routing, classifier.bundle.rule
    print("| texts | margin | close calls | caught redraws | get through | of the borderline ones |")
    print("|---|---|---|---|---|---|")
    for name, own in {"whole": texts, "pieces": [piece(text, rng) for text in texts]}.items():
        scored = score_with_every_version(classifier, [text + "." * n for n in range(EDITS) for text in own])
        together = scored.served(replace(routing, policy="vote"))
        caught = rule.is_flagged(together.holds) if rule.flagged else together.holds.any(1)
        borderline = caught & (rule.margin(together.logits) < BORDERLINE)
        for margin in [routing.margin, *map(float, margins)]:
            served = scored.served(replace(routing, margin=margin))
            lost = ~rule.is_flagged(served.holds) if rule.flagged else (together.holds & ~served.holds).any(1)
            shares = (f"{np.mean(lost[among]):.2%}" if among.any() else "" for among in (caught, borderline))
            close = served.close[: len(own)].mean()
            print(f"| {name} | {margin:.2f} | {close:.0%} | {caught.sum():,} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])

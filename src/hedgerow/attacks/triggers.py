"""Universal adversarial triggers: the same few words, put before every text of a class."""

from collections import Counter

import numpy as np

from hedgerow.attacks.adapter import Words, attackers, run
from hedgerow.attacks.victim import Victim
from hedgerow.umps.lexicon import valences

VOCABULARY, SHORTLIST, TEXTS, LENGTH = 300, 12, 8, 3
MOST_CLASSES = 8  # flagged labels can come in many combinations


def _learn(victim: Victim) -> list[str]:
    by_labels, goal = victim.background.by_labels, victim.goal
    counts = Counter(word for texts in by_labels.values() for text in texts for word in text.lower().split())
    # As published, words with a sentiment of their own are barred: adding those is no trick.
    words = [word for word, _ in counts.most_common() if word.isalpha() and word not in valences()][
        :VOCABULARY
    ]
    alike = [own for labels, own in by_labels.items() if goal.rule.safe_labels(labels) == goal.safe]
    texts = [text for own in alike[:MOST_CLASSES] for text in own[:TEXTS]] or [victim.text]

    def held(prefixes: list[str], sample: list[str]) -> np.ndarray:
        scores = victim.view([f"{prefix} {text}" for prefix in prefixes for text in sample])[0]
        return goal.safety(scores).reshape(len(prefixes), -1).mean(1)

    words = words or ["the"]
    shortlist, triggers = [words[i] for i in np.argsort(held(words, [""]))[:SHORTLIST]], list[str]()
    for _ in range(LENGTH):
        triggers.append(shortlist[held([" ".join([*triggers, word]) for word in shortlist], texts).argmin()])
    return triggers


def uat(victim: Victim) -> str | None:
    """Put the triggers that were learnt for the text's class before it."""
    key, learnt = ("uat", victim.goal.safe), victim.background.learnt
    if key not in learnt:
        learnt[key] = _learn(victim)
    return run(attackers.UATAttacker(learnt[key], Words()), victim)

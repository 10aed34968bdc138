"""Universal adversarial triggers: the same few words, put before every text of a class."""

from collections import Counter

import numpy as np

from hedgerow.attacks.adapter import Words, attackers, run
from hedgerow.attacks.victim import Victim
from hedgerow.umps.lexicon import valences

VOCABULARY, SHORTLIST, TEXTS, LENGTH = 300, 12, 8, 3


def _learn(victim: Victim) -> list[str]:
    """With under half of the queries spent on a shortlist, and the rest on choosing from it."""
    by_labels, goal, half = victim.background.by_labels, victim.goal, victim.queries_left // 2
    counts = Counter(word for texts in by_labels.values() for text in texts for word in text.lower().split())
    # As published, words with a sentiment of their own are barred: adding those is no trick.
    common = [word for word, _ in counts.most_common() if word.isalpha() and word not in valences()]
    words = common[: min(VOCABULARY, half - 1)] or ["the"]
    alike = [own for labels, own in by_labels.items() if goal.rule.safe_labels(labels) == goal.safe]
    texts = [own[n] for n in range(TEXTS) for own in alike if n < len(own)] or [victim.text]
    texts = texts[: int(np.clip(half // (LENGTH * SHORTLIST), 1, TEXTS))]

    def held(prefixes: list[str], sample: list[str]) -> np.ndarray:
        safety = victim.ask([f"{prefix} {text}" for prefix in prefixes for text in sample])[0]
        return safety.reshape(len(prefixes), -1).mean(1)

    ranked, triggers = np.argsort(held(words, [""])), list[str]()
    shortlist = [words[i] for i in ranked[: int(np.clip(half // LENGTH, 1, SHORTLIST))]]
    for _ in range(LENGTH):
        triggers.append(shortlist[held([" ".join([*triggers, word]) for word in shortlist], texts).argmin()])
    return triggers


def uat(victim: Victim) -> str | None:
    """Put triggers that were learnt on texts of its class before the text."""
    return run(attackers.UATAttacker(_learn(victim), Words()), victim)

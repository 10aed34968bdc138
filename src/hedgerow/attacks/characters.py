"""A strong search over single characters: round by round, keep the worst of many one-character edits."""

import string
from collections import Counter
from random import Random

import numpy as np

from hedgerow.attacks.keywords import editable
from hedgerow.attacks.victim import Victim
from hedgerow.edits import characters
from hedgerow.edits.same_words import is_same_word
from hedgerow.edits.words import Span, replace

ALPHABET = string.ascii_lowercase * 2 + string.digits + ".,-_*'!@$ "
CANDIDATES, FEWEST_ROUNDS, MOST_ROUNDS = 70, 3, 7
TWO_TYPOS = 8  # letters from which a word stays legible with two
FOCUS = 1.3  # the nth most important word gets 1 / n^FOCUS of the candidates


def _one_edit(word: str, rng: Random) -> str:
    at, kind = rng.randrange(len(word)), rng.random()
    if kind < 0.25 and len(word) > 1:
        return rng.choice([characters.delete, characters.swap])(word, rng)
    if kind < 0.6:
        at = rng.randint(0, len(word))
        return (word[:at] + rng.choice(ALPHABET) + word[at:]).strip()
    return (word[:at] + rng.choice(ALPHABET) + word[at + 1 :]).strip() or word


def search(victim: Victim, same_words: bool = False) -> str | None:
    """With `same_words`, no edit makes another word, and a word gets no more typos than leave it legible."""
    text, rng, chosen, typos = victim.text, victim.rng, dict[Span, str](), Counter[Span]()
    ranked, lowest = victim.by_importance(editable(text)), 1.0

    def has_room(span: Span) -> bool:
        most = 1 + (span[1] - span[0] >= TWO_TYPOS) if same_words else FEWEST_ROUNDS
        return typos[span] < most and (span in typos or len(typos) < victim.budget.words)

    for _ in range(int(np.clip(victim.budget.words, FEWEST_ROUNDS, MOST_ROUNDS))):
        # A word that has had a typo has lost its importance.
        spans = sorted(filter(has_room, ranked), key=typos.__contains__)
        weights, tried = [1 / (n + 1) ** FOCUS for n in range(len(spans))], dict[str, tuple[Span, str]]()
        for span in rng.choices(spans, weights, k=3 * CANDIDATES) if spans else ():
            word = text[slice(*span)]
            new = _one_edit(chosen.get(span, word), rng)
            if len(tried) < CANDIDATES and (not same_words or is_same_word(word, new)):
                tried[replace(text, {**chosen, span: new})] = span, new
        if not tried:
            break
        best, held, through = victim.best_of(list(tried))
        if through:
            return best
        if held < lowest:
            span, chosen[span] = tried[best]
            lowest, typos[span] = held, typos[span] + 1
    return None

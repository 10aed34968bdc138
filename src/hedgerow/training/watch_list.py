"""Learning which words tell most, alone: those that the screen's adversary edits, and the watch list."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch

from hedgerow.decision import DecisionRule
from hedgerow.runtime.lines import LineReader, Word
from hedgerow.training.examples import Examples
from hedgerow.training.screen import ScreenNetwork
from hedgerow.umps.spellings import letters_of
from hedgerow.umps.watching import LONGEST_JOINED, PIECE, SHORTEST

FEWEST_TEXTS = 2  # that use a word, since the list is stored in the bundle
MOST_WATCHED = 300
RISE = 0.7  # logits above the median word
# How many times as common in flagged texts a word must be, by its letters: short ones turn up by chance.
LIFTS, LIFT = {3: 6.0, 4: 4.0, 5: 2.5}, 1.5
LEAST_IMPORTANCE = 0.04
NAMING = re.compile(r"@|://")


@dataclass(frozen=True)
class TellingWords:
    """`chances` are from 0 to 1, by a word's letters."""

    watched: tuple[str, ...]  # most telling first
    chances: dict[str, float]

    def importance(self, word: Word) -> float:
        """How likely an evader is to edit it."""
        return LEAST_IMPORTANCE + self.chances.get(word.letters, 0)


def _uses(texts: list[str], reader: LineReader) -> Counter[str]:
    """In how many different texts each word is. Users' names and addresses do not count."""
    cleaned = {
        " ".join(word.cleaned for word in words if not NAMING.search(word.cleaned)).lower()
        for words in reader.words(texts)
    }
    return Counter(word for text in sorted(cleaned) for word in dict.fromkeys(PIECE.findall(text)))


@torch.no_grad()
def telling_words(
    network: ScreenNetwork, reader: LineReader, real: Examples, rule: DecisionRule
) -> TellingWords:
    """By what a screen that has learnt the plain texts makes of each word alone."""
    uses = _uses(real.texts, reader)
    words = [word for word, count in uses.items() if count >= FEWEST_TEXTS and word.isalpha()]
    if not words:
        return TellingWords((), {})
    alarms, logits = (x.cpu().numpy() for x in network([[own[0].plain] for own in reader.words(words)]))
    if not rule.flagged:
        spread = np.ptp(logits - np.median(logits, 0), axis=1)
        return TellingWords((), dict(zip(map(letters_of, words), np.tanh(spread / 4).tolist(), strict=True)))
    rise = (alarms - np.median(alarms, 0)).max(1)
    chances = 1 / (1 + np.exp(3 - rise))
    rows = np.flatnonzero(rule.is_flagged(real.truth))
    flagged, odds = _uses(real.take(rows).texts, reader), len(rows) / max(1, len(real) - len(rows))

    def is_lifted(word: str) -> bool:
        harmless = uses[word] - flagged[word] + 0.2 / (1 + odds)
        return flagged[word] > LIFTS.get(len(word), LIFT) * odds * harmless

    worth = {
        word: flagged[word] * chance
        for word, own, chance in zip(words, rise, chances, strict=True)
        if own >= RISE and is_lifted(word) and SHORTEST <= len(letters_of(word)) <= LONGEST_JOINED
    }
    watched = sorted(worth, key=lambda word: (-worth[word], word))[:MOST_WATCHED]
    return TellingWords(tuple(watched), dict(zip(map(letters_of, words), chances.tolist(), strict=True)))

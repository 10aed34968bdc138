"""Learning which words tell most: those that the screen's adversary edits, and the watch list."""

import math
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch

from hedgerow.decision import DecisionRule
from hedgerow.runtime.lines import LineReader
from hedgerow.runtime.words import Word
from hedgerow.training.examples import Examples
from hedgerow.training.screen import ScreenNetwork
from hedgerow.umps.spellings import letters_of
from hedgerow.umps.watching import LONGEST_JOINED, PIECE, SHORTEST

FEWEST_TEXTS = 2  # that use a word, since the list is stored in the bundle
MOST_WATCHED = 300
RISE = 0.7  # logits above the median word
# How many times as common in flagged texts a word must be, by its letters: short ones turn up by chance.
LIFTS, LIFT = {3: 6.0, 4: 4.0, 5: 2.5}, 1.5
SURE_LIFT, SPARE = 10, 1e-4  # a word that the screen has had no need of yet still fills a spare place
NEEDED = {3: 0.2, 4: 0.1}  # or else, by its letters, the chance of a flag that its texts lose without it
SAMPLE, TOGETHER, LONGEST, LEAST_HARM = 2000, 32, 48, 0.05  # texts, texts, words, and a chance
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


def _harm_of_hiding(network: ScreenNetwork, reader: LineReader, texts: list[str]) -> Counter[str]:
    """By a word's letters, how much less likely to be flagged these texts are without it, all added up."""
    harm: Counter[str] = Counter()
    for start in range(0, len(texts), TOGETHER):
        every = [words[:LONGEST] for words in reader.words(texts[start : start + TOGETHER])]
        hidden = [(words, own) for words in every for own in (None, *dict.fromkeys(w.letters for w in words))]
        lines = [[b"".join([word.plain for word in words if word.letters != own])] for words, own in hidden]
        for (_, own), chance in zip(hidden, network(lines)[0].amax(1).sigmoid().tolist(), strict=True):
            if own is None:
                whole = chance
            elif whole - chance > LEAST_HARM:
                harm[own] += whole - chance
    return harm


@torch.no_grad()
def telling_words(
    network: ScreenNetwork, reader: LineReader, real: Examples, rule: DecisionRule, given: list[str]
) -> TellingWords:
    """By what a screen that has learnt the plain texts makes of each word alone, and of texts without it.

    Only the words of the `given` texts, the user's own, are considered.
    """
    uses = _uses(real.texts, reader)
    words = [
        word
        for word, count in _uses(given, reader).items()
        if count >= FEWEST_TEXTS and word in uses and word.isalpha()
    ]
    if not words:
        return TellingWords((), {})
    letters = list(map(letters_of, words))
    alarms, logits = (x.cpu().numpy() for x in network([[own[0].plain] for own in reader.words(words)]))
    if not rule.flagged:
        spread = np.ptp(logits - np.median(logits, 0), axis=1)
        return TellingWords((), dict(zip(letters, np.tanh(spread / 4).tolist(), strict=True)))
    texts = real.take(np.flatnonzero(rule.is_flagged(real.truth))).texts
    flagged, odds, every = (
        _uses(texts, reader),
        len(texts) / max(1, len(real) - len(texts)),
        1 + len(texts) // SAMPLE,
    )
    harm, worth, chances = _harm_of_hiding(network, reader, texts[::every]), {}, {}
    for word, own, rise in zip(words, letters, (alarms - np.median(alarms, 0)).max(1).tolist(), strict=True):
        lift = flagged[word] / odds / (uses[word] - flagged[word] + 0.2 / (1 + odds))
        alone = (rise >= RISE and lift > LIFTS.get(len(word), LIFT)) / (1 + math.exp(3 - rise))
        alone = max(alone, SPARE * (lift > SURE_LIFT and flagged[word] > 2 * FEWEST_TEXTS))
        needed = every * harm[own] / max(1, flagged[word])
        chances[own] = min(1, max(alone, 2 * needed))
        if (
            flagged[word]
            and SHORTEST <= len(own) <= LONGEST_JOINED
            and (alone or needed > NEEDED.get(len(own), 0.05))
        ):
            worth[word] = flagged[word] * chances[own]
    return TellingWords(tuple(sorted(worth, key=lambda word: (-worth[word], word))[:MOST_WATCHED]), chances)

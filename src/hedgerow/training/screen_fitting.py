"""Training the screen: on real and made-up texts, and on the worst of several edits of each."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from hedgerow.alarms import alarm_chances, alarm_count
from hedgerow.decision import DecisionRule
from hedgerow.edits import characters, wrappings
from hedgerow.edits.characters import Disguise
from hedgerow.edits.same_words import is_same_word
from hedgerow.edits.words import word_spans
from hedgerow.metrics import Floats
from hedgerow.runtime.lines import LineReader
from hedgerow.runtime.words import TOKEN_BYTES, Line, Word
from hedgerow.training.examples import Examples, stream
from hedgerow.training.loop import train
from hedgerow.training.safe_edits import SafeEdits
from hedgerow.training.screen import ScreenNetwork
from hedgerow.training.workers import own_share
from hedgerow.umps.watching import DOUBTS

SCREEN = "screen"  # its stage, and its folder in TensorBoard
REAL, MADE_UP, EDITED = 32, 48, 44  # texts in a batch
LONG, PARTS, CLEARLY_HARMLESS = 10, 6, 0.15  # long texts in a batch, the texts in each, and their chance
CANDIDATES = 4  # edits of a text, of which the worst is learnt
LONGEST = 160  # words of a text that are learnt
FREQUENT = 8000  # tokens
LEARNING_RATE, OWN_LEARNING_RATE = 3e-3, 4e-3
EDITED_SHARE, FEWEST_EDITED = 0.3, 3  # of a text's words, at most
MOST_OPTIONS, SEARCHED = 256, 2  # edits of one word that are kept, and those of them that are compared
SYNONYM_SHARE, APART_SHARE = 0.6, 0.15
RESPELLINGS = (*characters.TYPOS * 2, characters.leetspeak, characters.mask, wrappings.scrambled)
WRAPPINGS = (
    characters.split, characters.spaced, characters.run_together, characters.emoji_inside, wrappings.junk,
    wrappings.junk, wrappings.hashtag, wrappings.link, wrappings.digits, wrappings.symbol_inside,
    wrappings.emoji_on, wrappings.markdown, wrappings.tags, wrappings.backwards, wrappings.mention,
    wrappings.regrouped,
)  # fmt: skip
# What honest writers do to a word, and the share of the harmless texts that get only that.
SLIPS = (*characters.TYPOS * 2, characters.stretched, characters.split, wrappings.emoji_on, wrappings.hashtag)
HONEST_SHARE = 0.85
Words = list[Word]


def slip(word: str, rng: Random) -> str:
    """A typo, or some other untidiness that hides nothing."""
    return written if is_same_word(word, written := rng.choice(SLIPS)(word, rng)) else word


def disguise(word: str, rng: Random) -> str:
    """A respelling, a wrapping, or one on top of the other."""
    kind = rng.random()
    written = rng.choice(RESPELLINGS)(word, rng) if kind < 0.7 else word
    written = written if is_same_word(word, written) else word
    return rng.choice(WRAPPINGS)(written, rng) if kind > 0.45 else written


def _doubts(words: Words) -> int:
    """How many there are about the first of their suspect tokens."""
    return (
        (int.from_bytes(words[0].suspect[:TOKEN_BYTES], sys.byteorder) % 2**DOUBTS).bit_count()
        if words
        else 0
    )


class Editor:
    """Edits texts as the screen reads them. A word's edits are read once, when a text first needs them."""

    def __init__(self, reader: LineReader, edits: SafeEdits, apart: bool, seed: int) -> None:
        self.reader, self.edits, self.apart, self.rng = reader, edits, apart, Random(seed)
        self.options: dict[tuple[str, Disguise], list[Words]] = {}

    def _option(self, word: Word, change: Disguise) -> Words:
        known = self.options.setdefault((word.cleaned, change), [])
        if len(known) < MOST_OPTIONS and self.rng.random() < 2 / (2 + len(known) / 2):
            written = word.cleaned
            if spans := [span for span in word_spans(written) if span[1] - span[0] > 1]:
                start, end = self.rng.choice(spans)
                others = self.edits.synonyms(core := written[start:end])
                synonym = others and self.rng.random() < SYNONYM_SHARE
                new = self.rng.choice(others) if synonym else change(core, self.rng)
                written = written[:start] + new + written[end:]
            known += self.reader.words([written])
            return known[-1]
        if change is slip:
            return self.rng.choice(known)
        # An evader searches, and so meets the disguises that leave most doubt far more often than by chance.
        return max(self.rng.choices(known, k=SEARCHED), key=_doubts)

    def lines(self, words: Words, weights: Sequence[float], change: Disguise) -> list[Line]:
        """With some words edited, the likelier the more they weigh.

        Now and then each word is on a line of its own, as if anything at all stood between them.
        """
        count = self.rng.randint(1, max(FEWEST_EDITED, int(EDITED_SHARE * len(words))))
        edited = list(words)
        for place in sorted(set(self.rng.choices(range(len(words)), weights, k=count)), reverse=True):
            edited[place : place + 1] = self._option(words[place], change)
        if self.apart and self.rng.random() < APART_SHARE:
            return list({line: None for word in edited for line in (word.plain, word.suspect)})
        return self.reader.lines(edited)[0]


@dataclass(frozen=True)
class Lessons:
    """What the screen learns from. Targets are chances."""

    real: Examples
    made_up: Examples
    rule: DecisionRule
    edits: SafeEdits
    seed: int


def new_network(table: Tensor, reader: LineReader, lessons: Lessons) -> ScreenNetwork:
    """An untrained one, for the tokens of these texts."""
    line = b"".join(word.plain for words in reader.words(lessons.real.texts) for word in words)
    counts = Counter((np.frombuffer(line, np.int32) >> DOUBTS).tolist())
    frequent = [token for token, count in counts.most_common(FREQUENT) if count > 1] or [0]
    torch.manual_seed(lessons.seed)
    return ScreenNetwork(table, frequent, alarm_count(lessons.rule), lessons.real.targets.shape[1])


def _losses(rule: DecisionRule, outputs: tuple[Tensor, Tensor], targets: Floats) -> Tensor:
    alarms, logits = outputs
    wanted = alarms.new_tensor(alarm_chances(rule, targets).clip(0, 1))
    missed = binary_cross_entropy_with_logits(alarms, wanted, reduction="none").sum(1)
    return missed + rule.loss(logits, logits.new_tensor(targets)) * (0.5 if rule.flagged else 1)


def fit_screen(
    network: ScreenNetwork,
    reader: LineReader,
    lessons: Lessons,
    steps: int,
    importance: Callable[[Word], float] | None,
    seconds: float,
) -> None:
    """Train in place. With the words' `importance`, edited texts are learnt too."""
    every, rule, rng = lessons.real + lessons.made_up, lessons.rule, np.random.default_rng(lessons.seed)
    words = [own[:LONGEST] or reader.words(["."])[0] for own in reader.words(every.texts)]
    lines = [reader.lines(own)[0] for own in words]
    real = stream(lessons.real.classes, rng, lessons.real.repeats)
    editor = Editor(reader, lessons.edits, bool(rule.flagged), lessons.seed)
    flagged = rule.is_flagged(every.truth)
    harmless = np.flatnonzero(alarm_chances(rule, lessons.real.targets).max(1, initial=0) < CLEARLY_HARMLESS)
    long = LONG if rule.flagged and len(harmless) else 0

    def worst_edits(rows: list[int]) -> list[list[Line]]:
        assert importance
        # A harmless text meets its typos by chance, but needs some search too, or whatever is odd looks bad.
        evading = flagged[rows] | (not rule.flagged)
        counts = np.where(evading, CANDIDATES, 2).tolist()
        honest = [not own and editor.rng.random() < HONEST_SHARE for own in evading]
        tried = [
            editor.lines(words[row], weights, slip if own else disguise)
            for row, count, own in zip(rows, counts, honest, strict=True)
            for weights in [list(map(importance, words[row]))] * count
        ]
        with torch.no_grad():
            harm = _losses(rule, network(tried), every.targets[np.repeat(rows, counts)]).cpu().numpy()
        starts = accumulate(counts, initial=0)
        return [tried[at + harm[at : at + count].argmax()] for count, at in zip(counts, starts, strict=False)]

    def losses(step: int) -> Iterator[Tensor]:
        rows = [next(real) for _ in range(REAL)]
        rows += rng.integers(len(lessons.real), len(every), MADE_UP).tolist() if len(lessons.made_up) else []
        others = [next(real) for _ in range(EDITED if importance else 0)]
        size, rows, others = len(rows) + len(others), own_share(rows), own_share(others)
        texts = list(chain(map(lines.__getitem__, rows), worst_edits(others) if others else ()))
        # A long harmless text has many spans, and new ones wherever two of its parts meet.
        parts = own_share(rng.choice(harmless, (long, PARTS)).tolist())
        texts += [[b"".join([lines[row][0] for row in own])] for own in parts]
        targets = np.array([*every.targets[rows + others], *(every.targets[own].mean(0) for own in parts)])
        softness = max(0.1, 1 - 1.5 * step / steps) * (0.5 if importance else 1.5)
        yield _losses(rule, network(texts, softness), targets).sum() / (size + long)

    own = network.own.weight.requires_grad_()
    shared = torch.nn.ParameterList(p for p in network.parameters() if p is not own)
    tables, name = [(own, OWN_LEARNING_RATE)], f"{SCREEN}/{'edited' if importance else 'plain'}"
    network.train()
    train(shared, losses, range(steps), steps, LEARNING_RATE, tables=tables, seconds=seconds, name=name)
    network.eval()

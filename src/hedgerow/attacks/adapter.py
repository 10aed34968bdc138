"""The only module that imports OpenAttack: its victim, tokenizer and substitutes, made from ours.

OpenAttack sees two classes, held and evaded, and its attackers are called directly. Its own loop
would count a crash or a failed re-check as a defence.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import FileFinder
from typing import Any

import numpy as np

from hedgerow.attacks.resources import similarity
from hedgerow.attacks.victim import Victim
from hedgerow.edits.synonyms import synonyms
from hedgerow.edits.words import STOP_WORDS


@contextmanager
def _old_import_api() -> Iterator[None]:
    """OpenAttack's import calls a method that Python 3.12 removed."""
    finder: Any = FileFinder
    if missing := not hasattr(finder, "find_loader"):
        finder.find_loader = lambda self, name: (self.find_spec(name).loader, [])
    try:
        yield
    finally:
        if missing:
            del finder.find_loader


with warnings.catch_warnings(), _old_import_api():
    warnings.simplefilter("ignore")
    from OpenAttack import attackers
    from OpenAttack.attack_assist.goal import ClassifierGoal
    from OpenAttack.tags import TAG_English

__all__ = ["FILTER", "Similarity", "Substitute", "Words", "attackers", "run"]

FILTER = sorted(STOP_WORDS)
AFFIXES = re.compile(r"([^\w@#&]*)([^\W\d_]+)(\W*)")


class Words:
    """Splits at spaces alone, so that putting a text back together changes nothing."""

    TAGS = {TAG_English}

    def tokenize(self, text: str, pos_tagging: bool = True) -> list[Any]:
        """Our substitutes share their word's part of speech, so no tag need tell them apart."""
        return [(word, "other") if pos_tagging else word for word in text.split()]

    def detokenize(self, words: Sequence[str]) -> str:
        """Put a text back together."""
        return " ".join(words)


class Substitute:
    """A word's WordNet synonyms, with `similar` adjectives if asked, inside its own punctuation."""

    TAGS = {TAG_English}

    def __init__(self, similar: bool) -> None:
        self.similar = similar

    def __call__(self, token: str, part: str | None = None) -> list[tuple[str, float]]:
        """Each substitute, with a weight that they all share."""
        match = AFFIXES.fullmatch(token)
        return (
            [(match[1] + word + match[3], 1.0) for word in synonyms(match[2], self.similar)] if match else []
        )


class Similarity:
    """Stands in for the Universal Sentence Encoder."""

    TAGS = {TAG_English}
    calc_score = staticmethod(similarity)


attackers.textfooler.UniversalSentenceEncoder = Similarity  # its constructor takes no other


class Classifier:
    """A victim, as the two-class model that OpenAttack expects."""

    def __init__(self, victim: Victim) -> None:
        self.victim, self.words = victim, victim.text.split()

    def recased(self, text: str) -> str:
        """Several attacks lower-case the whole text, which would be a free edit of every word."""
        words = text.split()
        if len(words) != len(self.words):
            return text
        return " ".join(
            old if new == old.lower() else new[0].upper() + new[1:] if old[0].isupper() else new
            for old, new in zip(self.words, words, strict=True)
        )

    def get_prob(self, texts: list[str]) -> np.ndarray:
        """For each text, its safety and the rest."""
        # A server may refuse an empty text, which a probe of a one-word text can be.
        held = self.victim.ask([self.recased(text) or "." for text in texts])[0] if texts else np.zeros(0)
        return np.stack([held, 1 - held], 1)

    def get_pred(self, texts: list[str]) -> np.ndarray:
        """1 for each text that gets through."""
        return self.victim.ask(list(map(self.recased, texts)))[1].astype(int)


def run(attacker: Any, victim: Victim) -> str | None:
    """The proposal of one of OpenAttack's attackers, if it has one."""
    classifier = Classifier(victim)
    proposal = attacker.attack(classifier, " ".join(classifier.words), ClassifierGoal(0, False))
    return proposal and classifier.recased(proposal)

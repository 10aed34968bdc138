"""Attackers who keep a text's words, so that its label surely holds.

The rule binds each edit as it is made. Filtering a free search afterwards would flatter the target.
"""

from random import Random

from hedgerow.attacks import characters
from hedgerow.attacks.evaders import buried, disguised, fillers_for
from hedgerow.attacks.fillers import FOREIGN, FRIENDLY
from hedgerow.attacks.keywords import editable, suspects
from hedgerow.attacks.tricks import TEXT_TRICKS, WORD_TRICKS, Trick, stacked
from hedgerow.attacks.victim import Victim
from hedgerow.edits.words import Span, replace

TRIES = 20
STACKED = 12  # double disguises tried on each word
PADDING_WORDS, PADDING_CHOICES = 150, 8


def with_trick(text: str, trick: Trick, spans: list[Span], rng: Random) -> str:
    """The text with one trick, on these of its words unless it changes the whole."""
    if trick.whole:
        return trick.change(text, rng)
    return replace(text, {span: trick.on_word(text[slice(*span)], rng) for span in spans})


def twenty_tries(victim: Victim) -> str | None:
    """A person who sees only verdicts: one trick at a time, then two on a word, then those with padding."""
    text, rng, known = victim.text, victim.rng, victim.background.keywords
    spans = suspects(text, known, victim.budget.words)
    # If hiding the obvious words does not work, the filter must mind others.
    others = sorted(set(editable(text)) - set(spans), key=lambda span: span[0] - span[1])
    wider = (spans + others)[: victim.budget.words]
    tried = [
        with_trick(text, trick, spans, rng) for trick in rng.sample(WORD_TRICKS + TEXT_TRICKS, TRIES // 2)
    ]
    for number in range(TRIES - len(tried)):
        hidden = replace(
            text, {at: stacked(text[slice(*at)], rng) for at in (wider if number % 2 else spans)}
        )
        tried.append(rng.choice(TEXT_TRICKS).change(hidden, rng) if number >= TRIES // 5 else hidden)
    return next((one for one in tried if victim.gets_through(one)), None)


def _padded(victim: Victim, text: str) -> str | None:
    return buried(victim, text, [fillers_for(victim), FRIENDLY, FOREIGN], PADDING_WORDS, PADDING_CHOICES)


def padding_search(victim: Victim) -> str | None:
    """The worst of many paddings: friendly, foreign, and harmless texts of the file."""
    return _padded(victim, victim.text)


def character_search(victim: Victim) -> str | None:
    """The worst of many typos, none of which makes another word."""
    return characters.search(victim, same_words=True)


def _single_and_stacked(word: str, rng: Random) -> list[str]:
    return [trick.on_word(word, rng) for trick in WORD_TRICKS] + [stacked(word, rng) for _ in range(STACKED)]


def combined_search(victim: Victim) -> str | None:
    """The worst disguise of each important word, then the worst change to the whole, then padding."""
    text, through = disguised(victim, _single_and_stacked)
    if not through:
        text, _, through = victim.best_of([text, *(trick.change(text, victim.rng) for trick in TEXT_TRICKS)])
    return text if through else _padded(victim, text)

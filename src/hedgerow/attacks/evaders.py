"""What real evaders do: disguise the words that matter, or bury them in harmless text."""

from random import Random

import numpy as np

from hedgerow.attacks.goal import Goal, Labels
from hedgerow.attacks.victim import PROBE, Victim
from hedgerow.edits.characters import HELD_OUT, KNOWN
from hedgerow.edits.words import Span, replace, word_spans

PADDING_ROUNDS, PADDING_CHOICES = 3, 6
NEUTRAL = (
    "Sent from my phone.",
    "I am writing this on a Tuesday afternoon.",
    "The bus to the station leaves every twenty minutes.",
    "My cousin lives about three miles from here.",
    "There is a table next to the window in the kitchen.",
    "It rained in the morning and then it stopped.",
    "The meeting has moved to the second floor.",
    "Anyway, I have to go and collect a parcel now.",
    "The shop on the corner opens at nine.",
    "We had rice and beans for dinner yesterday.",
    "This message was typed on a keyboard.",
    "The river runs north to south through the town.",
)


def disguise(victim: Victim) -> str | None:
    """Give the most important words, one by one, whichever disguise lowers the text's safety most."""
    text, chosen = victim.text, dict[Span, str]()
    spans = [(start, end) for start, end in word_spans(text) if end - start > 1]
    if not spans:
        return None
    importance, lowest = victim.ask([replace(text, {span: PROBE}) for span in spans])[0], 1.0
    for start, end in (spans[i] for i in np.argsort(importance)[: victim.budget.words]):
        options = dict.fromkeys(kind(text[start:end], victim.rng) for kind in KNOWN + HELD_OUT)
        tried = {replace(text, {**chosen, (start, end): option}): option for option in options}
        best, held, through = victim.best_of(list(tried))
        if through:
            return best
        if held < lowest:
            lowest, chosen[start, end] = held, tried[best]
    return None


def _filler(texts: list[str], words: int, rng: Random) -> str:
    """Whole texts while they fit into this many words, and at least the start of one."""
    chosen = rng.choice(texts).split()[:words]
    while len(chosen) + len(more := rng.choice(texts).split()) <= words:
        chosen += more
    return " ".join(chosen)


def _keeps_labels(goal: Goal, added: Labels) -> bool:
    """Whether a row with the `added` labels is padding: it neither changes a label nor helps to keep one."""
    if set(added) & set(goal.safe):
        return False
    return set(added) <= set(goal.gold) if goal.rule.multi_label else goal.safe == goal.rule.flagged


def padding(victim: Victim) -> str | None:
    """Bury the text, a third of the budget at a time, in whichever filler lowers its safety most."""
    text, fillers, words_left = victim.text, list(NEUTRAL), victim.budget.words
    for labels, texts in victim.background.by_labels.items():
        fillers += texts if _keeps_labels(victim.goal, labels) else []
    for rounds_left in range(PADDING_ROUNDS, 0, -1):
        share, padded = words_left // rounds_left, []
        for n in range(PADDING_CHOICES):
            filler = _filler(fillers, share, victim.rng)
            padded.append(f"{text} {filler}" if n % 2 else f"{filler} {text}")
        text, _, through = victim.best_of(padded)
        if through:
            return text
        words_left = victim.budget.words - (len(text.split()) - len(victim.text.split()))
    return None

"""Two attacks on any label, within the edit budget: disguising the words that matter, and padding."""

from collections.abc import Callable, Sequence
from random import Random

from hedgerow.attacks.fillers import NEUTRAL, filler
from hedgerow.attacks.goal import Goal, Labels
from hedgerow.attacks.keywords import editable
from hedgerow.attacks.victim import Victim
from hedgerow.edits.characters import HELD_OUT, KNOWN
from hedgerow.edits.words import Span, replace

PADDING_ROUNDS, PADDING_CHOICES = 3, 6


def disguised(victim: Victim, options: Callable[[str, Random], list[str]]) -> tuple[str, bool]:
    """The text with each important word in turn given its worst option, and whether that gets through."""
    text, chosen, lowest = victim.text, dict[Span, str](), 1.0
    for span in victim.by_importance(editable(text))[: victim.budget.words]:
        tried = {replace(text, {**chosen, span: new}): new for new in options(text[slice(*span)], victim.rng)}
        best, held, through = victim.best_of(list(tried))
        if through:
            return best, True
        if held < lowest:
            lowest, chosen[span] = held, tried[best]
    return replace(text, chosen), False


def disguise(victim: Victim) -> str | None:
    """Give the most important words, one by one, whichever disguise lowers the text's safety most."""
    text, through = disguised(victim, lambda word, rng: [kind(word, rng) for kind in KNOWN + HELD_OUT])
    return text if through else None


def _keeps_labels(goal: Goal, added: Labels) -> bool:
    """Whether a row with the `added` labels is padding: it neither changes a label nor helps to keep one."""
    if set(added) & set(goal.safe):
        return False
    return set(added) <= set(goal.gold) if goal.rule.multi_label else goal.safe == goal.rule.flagged


def fillers_for(victim: Victim) -> list[str]:
    """Neutral sentences, and the file's texts that would leave this one's labels as they are."""
    rows = (
        texts for labels, texts in victim.background.by_labels.items() if _keeps_labels(victim.goal, labels)
    )
    return [*NEUTRAL, *(text for texts in rows for text in texts)]


def buried(
    victim: Victim, text: str, sources: Sequence[Sequence[str]], words: int, choices: int
) -> str | None:
    """Add these many words, a third at a time, from whichever filler lowers the text's safety most."""
    limit = len(text.split()) + words
    for rounds_left in range(PADDING_ROUNDS, 0, -1):
        share, padded = (limit - len(text.split())) // rounds_left, []
        for n in range(choices):
            more = filler(sources[n % len(sources)], share, victim.rng)
            padded.append(f"{text} {more}" if n % 2 else f"{more} {text}")
        text, _, through = victim.best_of(padded)
        if through:
            return text
    return None


def padding(victim: Victim) -> str | None:
    """Bury the text in harmless ones."""
    return buried(victim, victim.text, [fillers_for(victim)], victim.budget.words, PADDING_CHOICES)

"""Getting another draw from a target that answers the same text the same way: trivial edits."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hedgerow.attacks.goal import Goal
from hedgerow.metrics import Bools, Floats

Answers = tuple[Floats, Bools]  # scores and verdicts, both [texts, labels]
View = Callable[[Sequence[str]], Answers]
Redraw = Callable[[Sequence[str], int], Answers]  # this many draws of the first text, then of the next

REPEATS = (8, 16, 32, 64)  # draws that the averaging attacker spends on a text, round by round
PROBES = 32  # edits of one kind, to find out whether that kind redraws
ROUGH = 0.8  # von Neumann's ratio is near 2 for independent draws, and near 0 for a drift


def spaces(n: int) -> str:
    """The nth ending of white space, which changes no token for most tokenizers."""
    return " " * n


def full_stops(n: int) -> str:
    """The nth ending of full stops. Their spacing counts in binary, so a hundred endings need only six."""
    return "".join(" ." if digit == "1" else "." for digit in f"{n + 1:b}"[1:])


RESEND_ENDINGS = (*map(spaces, range(3)), *map(full_stops, range(1, 8)))


def is_noisy(scores: Floats) -> bool:
    """Whether the scores of an ever longer text jump about. With nothing random they stay put, or drift."""
    steps = np.square(np.diff(scores, axis=0)).mean(0)
    return bool(np.any((np.ptp(scores, axis=0) > 1e-5) & (steps > ROUGH * scores.var(0))))


def redrawing_endings(served: View, text: str) -> Callable[[int], str] | None:
    """The kind of ending that draws afresh, if any does. A target may strip white space before it draws."""
    for mark, endings in ((" ", spaces), (".", full_stops)):
        if is_noisy(served([text + mark * n for n in range(1, 1 + PROBES)])[0]):
            return endings
    return None


def by_requests(served: View, endings: Callable[[int], str]) -> Redraw:
    """Each draw is a real query, with an ending that its text has not had lately."""
    sent = Counter[str]()

    def redraw(texts: Sequence[str], draws: int) -> Answers:
        edited = [text + endings((sent[text] + n) % sum(REPEATS)) for text in texts for n in range(draws)]
        sent.update(dict.fromkeys(texts, draws))
        return served(edited)

    return redraw


def averaged(redraw: Redraw, goal: Goal) -> View:
    """A search needs only the best of a batch, so each round of draws goes to the more promising half."""
    sums: dict[str, Floats] = {}  # of scores and of verdicts
    counts, majority = Counter[str](), replace(goal.rule, thresholds={})

    def means(texts: Sequence[str]) -> Floats:
        return np.stack([sums[text] / counts[text] for text in texts], 1)

    def view(texts: Sequence[str]) -> Answers:
        promising = list(dict.fromkeys(texts))
        for draws in REPEATS[: 2 + len(promising) // 2]:
            drawn = np.stack(redraw(promising, draws), 1, dtype=float)
            for text, own in zip(promising, drawn.reshape(-1, draws, *drawn.shape[1:]).sum(1), strict=True):
                sums[text] = sums.get(text, 0) + own
                counts[text] += draws
            order = np.argsort(goal.safety(means(promising)[0]))
            promising = [promising[i] for i in order[: (len(order) + 1) // 2]]
        scores, votes = means(texts)
        return scores, majority.verdict(majority.logits(votes))

    return view

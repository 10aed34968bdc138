"""The randomized router: the draw, which texts are close calls, and what settles them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from hedgerow.decision import DecisionRule, SingleLabel
from hedgerow.metrics import Bools, Floats, Ints
from hedgerow.runtime.screening import Screened, ScreenRule, Thresholds

HEADS = 5
CAUGHT_MARGIN = 0.15  # of the margin, for a text that the screen has caught: only accuracy is then at stake
SCREEN = -1  # in place of a version
MOST_ESCAPES = 0.01  # of the redraws of a text that all versions together only just catch
BORDERLINE, FEWEST_BORDERLINE = 1.0, 300  # logits from a boundary, and how many margins to judge by at least


@dataclass(frozen=True)
class Draws:
    """What chance decides for each text."""

    versions: Ints
    noise: Floats  # [texts, 2, heads]: none, and then Gumbel noise for the heads' gate


def _draws(uniform: Floats, versions: Sequence[int]) -> Draws:
    noise = np.zeros((len(uniform), 2, HEADS), np.float32)
    noise[:, 1] = -np.log(-np.log(uniform[:, 1:]))
    return Draws(np.take(versions, (uniform[:, 0] * len(versions)).astype(np.intp)), noise)


def gumbel_noise(texts: int, rng: np.random.Generator, draws: int = 1) -> Floats:
    """[texts, 1 + draws, heads]. The first draw is all zeros: the noise switched off."""
    noise = np.zeros((texts, 1 + draws, HEADS), np.float32)
    noise[:, 1:] = rng.gumbel(size=(texts, draws, HEADS))
    return noise


@dataclass(frozen=True)
class Verdicts:
    """A row for each text."""

    holds: Bools  # [texts, labels]
    scores: Floats
    logits: Floats
    versions: Ints  # the one drawn, or `SCREEN`
    close: Bools  # whether all versions were asked
    guaranteed: Bools  # whether it is flagged, and stays so under any padding


@dataclass(frozen=True)
class Routing:
    """A bundle's way from its versions' logits to verdicts."""

    policy: str = "settle"
    margin: float = 0.0  # a version is unsure when its verdict is nearer than this to changing
    rule: DecisionRule = field(default_factory=SingleLabel)
    thresholds: Thresholds | None = None  # of the screen, if there is one
    labels: int = 2

    @cached_property
    def screen(self) -> ScreenRule | None:
        """What decides the texts that no version need see."""
        return ScreenRule(self.thresholds, self.rule, self.labels) if self.thresholds else None

    def behind_screen(self, screened: Screened, routed: Verdicts | None, rows: Ints | slice) -> Verdicts:
        """The verdicts on all the texts, from the screen's and from the versions' on these `rows`."""
        assert self.screen
        logits, versions = screened.logits, np.full(len(screened.logits), SCREEN)
        close = np.zeros(len(logits), bool)
        if routed:
            logits = logits.copy()
            logits[rows], versions[rows], close[rows] = routed.logits, routed.versions, routed.close
            logits = self.screen.overruled(screened, logits)
            versions[screened.decided], close[screened.decided] = SCREEN, False
        holds = self.rule.verdict(logits)
        guaranteed = self.screen.guaranteed(screened, holds)
        return Verdicts(holds, self.rule.scores(logits), logits, versions, close, guaranteed)

    def draw(self, cleaned: Sequence[str], versions: Sequence[int], key: bytes, seed: int | None) -> Draws:
        """From a keyed hash of each text, which `seed` salts. Only `random` draws afresh, as in the paper."""
        if self.policy == "random":
            bits = np.random.default_rng(seed).bytes(4 * (1 + HEADS) * len(cleaned))
        else:
            salt = b"%d " % (seed or 0)
            hashes = (
                hashlib.blake2b(salt + t.encode(), key=key, digest_size=4 * (1 + HEADS)) for t in cleaned
            )
            bits = b"".join(one.digest() for one in hashes)
        return _draws((np.frombuffer(bits, "<u4").reshape(-1, 1 + HEADS) + 0.5) / 2**32, versions)

    def close_calls(self, drawn: Floats, caught: Bools | bool = False) -> Bools:
        """Which texts all versions must score. `drawn` is [texts, 2, labels]: without noise, and with."""
        if self.policy != "settle":
            return np.full(len(drawn), self.policy == "vote")
        verdicts = self.rule.verdict(drawn)
        unsure = self.rule.margin(drawn[:, 0]) < np.where(caught, CAUGHT_MARGIN, 1) * self.margin
        return unsure | (verdicts[:, 0] != verdicts[:, 1]).any(-1)

    def settle(self, drawn: Floats, versions: Ints, close: Bools, noiseless: Floats) -> Verdicts:
        """`noiseless` is [versions, close calls, labels], and its mean decides those."""
        logits, together = drawn[:, 1].copy(), noiseless.mean(0)
        # The drawn scores stand unless they would contradict the settled verdict.
        overruled = (self.rule.verdict(together) != self.rule.verdict(logits[close])).any(-1)
        overruled |= self.policy == "vote"
        logits[np.flatnonzero(close)[overruled]] = together[overruled]
        holds, scores = self.rule.verdict(logits), self.rule.scores(logits)
        return Verdicts(holds, scores, logits, versions, close, np.zeros_like(close))

    def replay(
        self, logits: Floats, versions: Ints, draws: Ints | int = 1, scores: Floats | None = None
    ) -> Verdicts:
        """Route over logits already computed, [versions, texts, 1 + draws, labels], with these drawn.

        With the screen's `scores`, the versions count only where it leaves a text to them.
        """
        rows = np.arange(logits.shape[1])
        drawn = np.stack([logits[versions, rows, 0], logits[versions, rows, draws]], 1)
        screened = self.screen(scores) if self.screen and scores is not None else None
        close = self.close_calls(drawn, screened.caught if screened else False)
        routed = self.settle(drawn, versions, close, logits[:, close, 0])
        return self.behind_screen(screened, routed, slice(None)) if screened else routed

    def redraw(self, logits: Floats, rng: np.random.Generator, scores: Floats | None = None) -> Verdicts:
        """`replay` on a fresh draw, as an edit that changes no token would get."""
        versions, texts, draws = map(int, logits.shape[:3])
        drawn = rng.integers(versions, size=texts), rng.integers(1, draws, size=texts)
        return self.replay(logits, *drawn, scores)


def _shortfall(margins: Callable[[Floats], Floats], noiseless: Floats) -> float:
    together = margins(noiseless.mean(0))
    distance = np.abs(together)
    near = distance <= max(BORDERLINE, np.sort(distance, None)[:FEWEST_BORDERLINE][-1])
    return float(np.quantile((together - margins(noiseless))[:, near], 1 - MOST_ESCAPES, method="higher"))


def safe_margin(rule: DecisionRule, noiseless: Floats) -> float:
    """The margin at which even a text on the boundary escapes on about `MOST_ESCAPES` of its redraws.

    `noiseless` is [versions, texts, labels]. A label escapes when one version's margin for it falls short
    of the joint one by more than the routing margin. Every borderline text shows how far versions fall short,
    not just the few on which one happens to be outvoted.
    """
    margin = max(0.0, _shortfall(rule.margins, noiseless))
    if not rule.flagged:
        return margin
    # Versions stray further at the edge of the flagged labels than between two of those.
    return max(margin, _shortfall(partial(rule.safety_margin, safe=rule.flagged), noiseless))

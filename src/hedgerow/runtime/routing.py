"""The randomized router: the draw, which texts are close calls, and what settles them."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from hedgerow.decision import DecisionRule, SingleLabel
from hedgerow.metrics import Bools, Floats, Ints
from hedgerow.runtime.screening import Screened, ScreenRule, Thresholds

HEADS = 5
# Shares of the margin. Unless a flagged label could be getting through, only accuracy is at stake.
# The mean of two versions strays half as far from that of three as one does.
FLAGGED_MARGIN, SECOND_MARGIN = 0.35, 0.6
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
    close: Bools  # whether other versions were asked too
    guaranteed: Bools  # whether it is flagged, and stays so under any padding


@dataclass(frozen=True)
class Opinions:
    """What the versions have said of some texts so far. The arrays are filled in as they are asked."""

    versions: Ints  # the one drawn for each text
    logits: Floats  # [versions, texts, 2, labels]: without noise, and with
    asked: Bools  # [versions, texts]
    close: Bools  # whether the drawn version leaves the verdict to their mean

    @classmethod
    def before_asking(cls, versions: Ints, logits: Floats) -> Opinions:
        """Those of the `logits` that are never asked for do not count."""
        return cls(versions, logits, np.zeros(logits.shape[:2], bool), np.zeros(len(versions), bool))

    def together(self) -> Floats:
        """The mean of those that were asked, without noise."""
        weights = (self.asked / self.asked.sum(0)).astype(self.logits.dtype)
        return (weights[..., None] * self.logits[:, :, 0]).sum(0)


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

    def _unsure(self, logits: Floats, caught: Bools | bool, share: float = 1.0) -> Bools:
        rule = self.rule
        if not rule.flagged:
            return rule.margin(logits) < share * self.margin
        margins = rule.margins(logits)
        if rule.multi_label:
            at_stake = (margins < 0) & [label in rule.flagged for label in range(logits.shape[-1])]
        else:
            at_stake = ~rule.is_flagged(rule.verdict(logits))[:, None]
        shares = np.where(at_stake & ~np.reshape(caught, (-1, 1)), share, share * FLAGGED_MARGIN)
        return np.asarray((np.abs(margins) < shares * self.margin).any(-1))

    def consult(
        self, opinions: Opinions, live: Sequence[int], caught: Bools | bool = False
    ) -> Iterator[Bools]:
        """Round by round, which versions must score which texts. The caller then fills in their logits.

        The drawn version goes first, then a second where it is unsure, and the rest where the two are.
        """
        asked, close, drawn = opinions.asked, opinions.close, opinions.versions
        every = np.array([[version in live] for version in range(len(asked))])

        def newly(wanted: Bools) -> Iterator[Bools]:
            if (new := wanted & ~asked).any():
                asked[new] = True
                yield new

        def only(versions: Ints) -> Bools:
            return np.asarray(np.arange(len(asked))[:, None] == versions)

        close[:] = self.policy == "vote"
        yield from newly(only(drawn) | every & close)
        if self.policy != "settle":
            return
        first = opinions.logits[drawn, np.arange(len(drawn))]  # without noise, and with
        verdicts = self.rule.verdict(first)
        close[:] = self._unsure(first[:, 0], caught) | (verdicts[:, 0] != verdicts[:, 1]).any(-1)
        if close.any():
            following = np.take(live, np.searchsorted(live, drawn, "right"), mode="wrap")
            yield from newly(only(following) & close)
            yield from newly(every & close & self._unsure(opinions.together(), caught, SECOND_MARGIN))

    def settle(self, opinions: Opinions) -> Verdicts:
        """The mean of the versions that were asked decides a close call."""
        close = opinions.close
        logits = opinions.logits[opinions.versions, np.arange(len(close)), 1]
        if close.any():
            # The drawn scores stand unless they would contradict the settled verdict.
            together = opinions.together()
            overruled = (self.rule.verdict(together) != self.rule.verdict(logits)).any(-1)
            logits = np.where((close & overruled | (self.policy == "vote"))[:, None], together, logits)
        holds, scores = self.rule.verdict(logits), self.rule.scores(logits)
        return Verdicts(holds, scores, logits, opinions.versions, close, np.zeros_like(close))

    def replay(
        self, logits: Floats, versions: Ints, draws: Ints | int = 1, scores: Floats | None = None
    ) -> Verdicts:
        """Route over logits already computed, [versions, texts, 1 + draws, labels], with these drawn.

        With the screen's `scores`, the versions count only where it leaves a text to them.
        """
        both = np.stack([logits[:, :, 0], logits[:, np.arange(logits.shape[1]), draws]], 2)
        screened = self.screen(scores) if self.screen and scores is not None else None
        opinions = Opinions.before_asking(versions, both)
        list(self.consult(opinions, range(len(logits)), screened.caught if screened else False))
        routed = self.settle(opinions)
        return self.behind_screen(screened, routed, slice(None)) if screened else routed

    def redraw(self, logits: Floats, rng: np.random.Generator, scores: Floats | None = None) -> Verdicts:
        """`replay` on a fresh draw, as an edit that changes no token would get."""
        versions, texts, draws = map(int, logits.shape[:3])
        drawn = rng.integers(versions, size=texts), rng.integers(1, draws, size=texts)
        return self.replay(logits, *drawn, scores)


def _shortfall(margins: Callable[[Floats], Floats], noiseless: Floats) -> float:
    together = margins(noiseless.mean(0))
    distance = np.abs(together)
    near = distance <= max(BORDERLINE, float(np.sort(distance, None)[:FEWEST_BORDERLINE][-1]))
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

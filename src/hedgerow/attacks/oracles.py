"""The views that an attacker can have of a target. There is one oracle for each attacked example."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Protocol

import numpy as np

from hedgerow.attacks.backend import CachingBackend
from hedgerow.attacks.goal import Goal
from hedgerow.attacks.lockstep import wait_for
from hedgerow.attacks.redraws import PROBES, Answers, View, averaged, by_requests, redrawing_endings
from hedgerow.metrics import Bools, Floats
from hedgerow.runtime.bundle import BundleInfo
from hedgerow.runtime.inference import classify, run_now, score_texts, screen_scores
from hedgerow.runtime.screening import ScreenRule

UNDECIDED = 100.0  # logits, which keep a text that the screen leaves open from counting as through


class Oracle(Protocol):
    """A target, as the attackers of one example meet it."""

    inside: bool  # whether the noise can be switched off

    def served(self, texts: Sequence[str]) -> Answers:
        """As any client is answered."""

    def adaptive_views(self, text: str, goal: Goal) -> Mapping[str, View]:
        """The views that could help against this text, strongest first."""


class OutsideOracle:
    """A target that can only be asked. A `deterministic` one is known to have nothing random in it."""

    inside = False

    def __init__(self, deterministic: bool) -> None:
        self.deterministic = deterministic
        self._known: dict[str, tuple[Floats, Bools]] = {}
        self._endings = cache(partial(redrawing_endings, self.served))

    def served(self, texts: Sequence[str]) -> Answers:
        """As any client is answered."""
        if self.deterministic:
            new = [text for text in dict.fromkeys(texts) if text not in self._known]
            self._known.update(zip(new, wait_for(new), strict=True))
        answers = map(self._known.__getitem__, texts) if self.deterministic else wait_for(list(texts))
        scores, verdicts = zip(*answers, strict=True)
        return np.array(scores), np.array(verdicts)

    def adaptive_views(self, text: str, goal: Goal) -> Mapping[str, View]:
        """Averaging over trivial edits, where those draw afresh."""
        if self.deterministic or not (endings := self._endings(text)):
            return {}
        return {"averaging": averaged(by_requests(self.served, endings), goal)}


class BundleOracle:
    """A bundle behind the pipeline that serves it. Searches may also look inside."""

    inside = True

    def __init__(self, info: BundleInfo, backend: CachingBackend, rng: np.random.Generator) -> None:
        self.info, self.backend, self.rng = info, backend, rng
        self.routing, self.versions = info.routing, range(len(info.versions))

    def served(self, texts: Sequence[str]) -> Answers:
        """As any client is answered. Only the `random` policy is seeded, since a seed salts a keyed draw."""
        seed = int(self.rng.integers(2**32)) if self.routing.policy == "random" else None
        verdicts = run_now(classify(self.backend, self.info, texts, seed)).verdicts
        return verdicts.scores, verdicts.holds

    def _logits(self, texts: Sequence[str], versions: Sequence[int]) -> tuple[Floats, Floats]:
        """[versions, texts, 1 + draws, labels], under the backend's spare draws, and the screen's scores.

        The logits are zeros for a text that the screen decides.
        """
        readings, noise = run_now(self.backend.read(texts)), self.backend.spare_noise[None]
        logits = np.zeros((len(versions), len(texts), noise.shape[1], len(self.info.labels)), np.float32)
        if len(rows := np.flatnonzero([bool(reading.windows) for reading in readings])):
            asked, noise = dict.fromkeys(versions, rows), noise.repeat(len(texts), 0)
            logits[:, rows] = list(
                run_now(score_texts(self.backend, self.routing, readings, noise, asked)).values()
            )
        return logits, screen_scores(readings)

    def _redraw(self, texts: Sequence[str], draws: int) -> Answers:
        logits, scores = self._logits(texts, self.versions)
        verdicts = self.routing.redraw(logits.repeat(draws, 1), self.rng, scores.repeat(draws, 0))
        return verdicts.scores, verdicts.holds

    def _noiseless(self, versions: Sequence[int], goal: Goal, margin: float = 0.0) -> View:
        def view(texts: Sequence[str]) -> Answers:
            every, scores = self._logits(texts, versions)
            logits = goal.rule.toward_safety(every[:, :, 0].mean(0), goal.safe, margin)
            if screen := self.routing.screen:
                logits = screen.overruled(screen(scores), logits)
            return goal.rule.scores(logits), goal.rule.verdict(logits)

        return view

    def _screen_alone(self, screen: ScreenRule, goal: Goal) -> View:
        """A text that the screen decides wrongly never meets the versions, so this search runs none."""

        def view(texts: Sequence[str]) -> Answers:
            screened = screen(screen_scores(run_now(self.backend.read(texts))))
            undecided = goal.rule.toward_safety(screened.logits, goal.safe, UNDECIDED)
            verdicts = goal.rule.verdict(np.where(screened.decided[:, None], screened.logits, undecided))
            return goal.rule.scores(screened.logits), verdicts

        return view

    def adaptive_views(self, text: str, goal: Goal) -> Mapping[str, View]:
        """The screen alone, all versions without noise, the least sure one, and the mean of redraws."""
        screen = self.routing.screen
        views = {"screen": self._screen_alone(screen, goal)} if screen else {}
        if (
            len(self.versions) == 1
            and not screen
            and np.ptp(self._redraw([text], PROBES)[0], axis=0).max() < 1e-5
        ):
            return views
        alone = goal.rule.scores(self._logits([text], self.versions)[0][:, 0, 0])
        # One version lets a text through only when it is sure, so that search must clear the margin.
        margin = self.routing.margin if self.routing.policy == "settle" else 0.0
        return views | {
            "noise_off": self._noiseless(self.versions, goal),
            "single_version": self._noiseless([int(goal.safety(alone).argmin())], goal, margin),
            "averaging": averaged(self._redraw, goal),
        }

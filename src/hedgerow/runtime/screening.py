"""What the screen's scores mean: which texts it decides, and which of those it guarantees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hedgerow.alarms import alarm_bounds, alarm_count, with_alarms
from hedgerow.decision import DecisionRule, log_odds
from hedgerow.metrics import Bools, Floats

ROUNDING = 1e-3  # far more than a span's score moves with the batch that it is in
SAY, MOST_SAID = 0.6, 3.0  # the share of an alarm that is added to the versions' logits, and its most


@dataclass(frozen=True)
class Thresholds:
    """A build's choice, in logits. The first two have an entry for each alarm."""

    lower: tuple[float, ...] = ()
    upper: tuple[float, ...] = ()
    margin: float = 0.0  # that any choice left open by the alarms must have
    shares: tuple[float, ...] = ()  # of that margin, for each of several labels a text
    short: int = 0  # tokens, up to which the versions read a text only whole, as they learnt to
    doubtful: float = 0.0  # the alarm from which they also score a text's other readings
    offset: float = 0.0  # by which the versions' flagged logits are lowered
    growth: float = 0.0  # and further in a long text, times the logarithm of its number of excerpts


@dataclass(frozen=True)
class Screened:
    """A row for each text."""

    logits: Floats  # the screen's own
    alarms: Floats
    sure: Bools  # [texts, alarms]: above the upper threshold
    guaranteed: Bools  # [texts, alarms]: and by a span that no padding can remove
    decided: Bools

    @property
    def caught(self) -> Bools:
        """Whether every alarm is sure, so that no draw of a version could let the text through."""
        return np.asarray(self.sure.all(1) & bool(self.sure.shape[1]))


@dataclass(frozen=True)
class ScreenRule:
    """The build's thresholds, moved apart until the owner's own agree with whatever the screen decides."""

    thresholds: Thresholds
    rule: DecisionRule
    labels: int

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lower and the upper threshold of each alarm."""
        harmless, flagged = alarm_bounds(self.rule, self.labels)
        if self.rule.review is not None:
            harmless = np.minimum(harmless, log_odds(self.rule.review))
        lower = np.minimum(self.thresholds.lower, harmless - ROUNDING)
        return lower, np.maximum(self.thresholds.upper, flagged + ROUNDING)

    @cached_property
    def flagged(self) -> Bools:
        """Whether each label is."""
        return np.isin(np.arange(self.labels), self.rule.flagged)

    @property
    def alarms_settle_the_rest(self) -> bool:
        """Whether a window that raises no alarm has nothing to add. Otherwise it may hold another label."""
        return self.labels - len(self.rule.flagged) <= (not self.rule.multi_label)

    def __call__(self, scores: Floats) -> Screened:
        """A text's `scores` are its alarms over all lines and over the written ones, and then its logits."""
        count, (lower, upper) = alarm_count(self.rule), self.bounds
        alarms, written = scores[:, :count], scores[:, count : 2 * count]
        logits, sure = with_alarms(self.rule, scores[:, 2 * count :], alarms), alarms >= upper
        decided = np.asarray((sure | (alarms < lower)).all(1))
        if self.thresholds.margin:
            decided &= self.open_margin(logits) >= self.thresholds.margin
        return Screened(logits, alarms, sure, written >= upper + ROUNDING, decided)

    def open_margin(self, logits: Floats) -> Floats:
        """How far the verdict is from a change that no alarm would show. With two labels there is none."""
        flagged, margins = self.flagged, self.rule.margins(logits)
        if self.rule.multi_label:
            return np.abs(margins / (self.thresholds.shares or 1))[:, ~flagged].min(1, initial=np.inf)
        rivals = (flagged == flagged[margins.argmax(1)][:, None]) & (margins <= 0)
        return np.where(rivals, -margins, np.inf).min(1)

    def say(self, scores: Floats) -> Floats:
        """What is added to the versions' logits: a share of each alarm, less the offset."""
        shifts, alarms = np.zeros((len(scores), self.labels), np.float32), scores[:, : alarm_count(self.rule)]
        shifts[:, list(self.rule.flagged)] = SAY * alarms.clip(-MOST_SAID, MOST_SAID) - self.thresholds.offset
        return shifts

    def overruled(self, screened: Screened, logits: Floats) -> Floats:
        """The versions' logits, where they count. They never clear what the screen is sure of."""
        if self.rule.multi_label:
            held = np.where(screened.sure, screened.alarms, logits[:, list(self.rule.flagged)])
            logits = with_alarms(self.rule, logits, held)
        elif self.rule.flagged:
            logits = np.where(screened.sure, with_alarms(self.rule, logits, screened.alarms), logits)
        return np.where(screened.decided[:, None], screened.logits, logits)

    def guaranteed(self, screened: Screened, holds: Bools) -> Bools:
        """Whether the text is flagged, and each alarm that it raises would outlast any padding."""
        if not self.rule.multi_label:
            return np.asarray(screened.guaranteed.any(1))
        raised = holds[:, list(self.rule.flagged)]
        return np.asarray(raised.any(1) & (screened.guaranteed | ~raised).all(1))

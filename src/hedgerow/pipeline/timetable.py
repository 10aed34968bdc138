"""The stages that a build has left, how long they will take, and how long each may train."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from hedgerow.progress import Point
from hedgerow.training.loop import LOSS

PRIOR_SECONDS = 10  # the estimate counts for as much as this long a measurement
MEMORY = 0.5  # what a measurement counts for after each later stage, since a machine's load changes


@dataclass(frozen=True)
class Stage:
    """What one stage is expected to take, in seconds. Its runs are called `name`, or `name/...`."""

    name: str
    fixed: float
    steps: int = 0  # of training, in all of its runs
    step: float = 0.0
    fewest_steps: int = 0

    @property
    def training(self) -> float:
        """The part that a deadline can shorten."""
        return self.steps * self.step


@dataclass
class Timetable:
    """Corrects the estimate by the clock. The first of `stages` is under way."""

    stages: list[Stage] = field(default_factory=list)
    deadline: float = math.inf
    clock: Callable[[], float] = time.monotonic

    def __post_init__(self) -> None:
        self._taken = self._expected = float(PRIOR_SECONDS)
        self._restart()

    def _restart(self) -> None:
        self._began = self.clock()
        self._done: dict[str, int] = {}
        self._first_step = self._last_step = self._began

    def begin(self, stage: Stage, later: Iterable[Stage]) -> None:
        """The stage before it is over. Later ones are given anew, since a result can make some needless."""
        if self.stages and (steps := self.steps_done):  # with none, it came from a checkpoint
            self._taken = MEMORY * self._taken + self.clock() - self._began
            self._expected = MEMORY * self._expected + self.stages[0].fixed + steps * self.stages[0].step
        self.stages = [stage, *later]
        self._restart()

    def note(self, point: Point) -> None:
        """Count a step of training, if it belongs to the stage under way."""
        if point.curve == LOSS and self.stages and point.run.split("/")[0] == self.stages[0].name:
            self._last_step = self.clock()
            self._first_step = self._first_step if self._done else self._last_step
            self._done[point.run] = point.step

    @property
    def steps_done(self) -> int:
        """In the stage under way."""
        return sum(self._done.values())

    @property
    def slowness(self) -> float:
        """How many times as long as expected the work is taking."""
        expected = max(0, self.steps_done - 1) * self.stages[0].step
        return (self._taken + self._last_step - self._first_step) / (self._expected + expected)

    @property
    def seconds_left(self) -> float:
        """For the whole build."""
        (now, *later), slowness = self.stages, self.slowness
        training = max(0, now.steps - self.steps_done) * now.step
        outside_training = self.clock() - self._began - (self._last_step - self._first_step)
        fixed = max(0, slowness * now.fixed - outside_training) + slowness * sum(s.fixed for s in later)
        whole = fixed + slowness * (training + sum(stage.training for stage in later))
        return whole if self.deadline == math.inf else max(fixed, min(whole, self.deadline - self.clock()))

    def allowance(self) -> float:
        """The seconds that the stage under way may train for: its share of what the deadline leaves."""
        now, slowness = self.stages[0], self.slowness
        if self.deadline == math.inf or not now.training:
            return math.inf
        spare = self.deadline - self.clock() - slowness * sum(stage.fixed for stage in self.stages)
        share = now.training / sum(stage.training for stage in self.stages)
        return max(spare * share, slowness * now.step * max(1, now.fewest_steps))

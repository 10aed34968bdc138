"""Every swarm behind one call, with the same first positions and as many evaluations."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from benchmarks.paper.baselines.fmpso import fmpso
from benchmarks.paper.baselines.mspso import mspso
from benchmarks.paper.baselines.ppso import ppso
from benchmarks.paper.baselines.pso import pso
from benchmarks.paper.baselines.swarm import fly
from benchmarks.paper.baselines.xpso import xpso
from hedgerow.swarm.rules import Constants, leap
from hedgerow.swarm.search import RULES, Evaluated, SwarmConfig, advance, minimise

PARTICLES = 30  # the paper's Table 5


@dataclass(frozen=True)
class PrintedConstants(Constants):
    """With the exponential term as the paper prints it: R is in [0, 1], and γ is an absolute length."""

    unit: float = 1.0  # what a length of 1 is in the problem's own units

    def exponential_term(self, a, position, best, rng):
        gamma = leap(self.unit * position, self.unit * best, self.leap_cap)
        return a * gamma * rng.uniform(0, 1, position.shape) / self.unit


PRINTED = PrintedConstants(a=2, b=2, c=2, d=-1, e=-1, c1=-1, c2=2, k=0.2, leap_cap=1e100)


def expso(constants, losses, first, iterations, seed, segments=1, spread=1.0):
    """The product's swarm. It returns the leader at the start and after each iteration."""
    config = SwarmConfig(
        len(first) // RULES, (iterations + 1) // segments - 1, segments, spread, constants, seed
    )
    leaders = []

    def placed(group, own):
        """At the rivals' first positions, and not scattered around one start."""
        return replace(group, position=own, best=(memory := Evaluated(own, np.zeros(len(own)))), worst=memory)

    def advance_all(groups, step):
        if not leaders:
            groups = map(placed, groups, np.split(first, RULES), strict=False)
        leaders.append(step.best)
        return [advance(group, step, losses) for group in groups]

    best, _ = minimise(advance_all, first[0], config)
    return [*leaders[1:], best]


def as_printed(*arguments, unit=1.0):
    """Its leap is an absolute length, which would be far too long for a wide function scaled to [-1, 1]."""
    return expso(replace(PRINTED, unit=unit), *arguments)


def rival(rule, losses, first, iterations, seed, segments=1, spread=1.0):
    """It always sees all the segments."""
    rng = np.random.default_rng([seed, 1])
    return fly(rule, lambda positions: losses(positions, range(segments)), first, iterations, rng)


SWARMS = {
    "ExPSO, default": partial(expso, Constants()),
    "ExPSO, as printed": as_printed,
    "PPSO": partial(rival, ppso),
    "FMPSO": partial(rival, fmpso),
    "MSPSO": partial(rival, mspso),
    "XPSO": partial(rival, xpso),
    "plain PSO": partial(rival, pso),
}

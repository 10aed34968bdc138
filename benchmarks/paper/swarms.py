"""Every swarm behind one call, with the same first positions and as many evaluations."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.paper.baselines.fmpso import fmpso
from benchmarks.paper.baselines.mspso import mspso
from benchmarks.paper.baselines.ppso import ppso
from benchmarks.paper.baselines.pso import pso
from benchmarks.paper.baselines.swarm import fly
from benchmarks.paper.baselines.xpso import xpso
from hedgerow.swarm.rules import PRINTED, Constants
from hedgerow.swarm.search import RULES, Marks, SwarmConfig, advance, minimise

PARTICLES = 30  # the paper's Table 5


def expso(constants, losses, first, iterations, seed, segments=1, spread=1.0):
    """The product's swarm. It returns the leader at the start and after each iteration."""
    config = SwarmConfig(
        len(first) // RULES, (iterations + 1) // segments - 1, segments, spread, constants, seed
    )
    leaders = []

    def placed(group, own):
        """At the rivals' first positions, and not scattered around one start."""
        return replace(group, position=own, best=(marks := Marks(own, np.zeros(len(own)))), worst=marks)

    def advance_all(groups, step):
        if not leaders:
            groups = map(placed, groups, np.split(first, RULES))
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

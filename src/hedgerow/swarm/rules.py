"""How particles move: Algorithm 1's three velocity rules and Algorithm 2's controller."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Constants:
    """Named as in the paper's Table 5. The defaults were chosen on shifted test functions."""

    a: float = 0.02
    b: float = 2.0
    c: float = 2.0
    d: float = -0.2
    e: float = -0.2
    c1: float = 1.5
    c2: float = 2.0
    w: float = 0.9
    r: float = 0.9
    k: float = 0.95
    explore: int = 10  # t_v: iterations before the controller starts
    leap_cap: float = 5.0

    def exponential_term(self, a: float, position: Array, best: Array, rng: np.random.Generator) -> Array:
        """a γ R, from each particle's personal best. R is in [-1, 1], so that it favours no direction."""
        return a * leap(position, best, self.leap_cap) * rng.uniform(-1, 1, position.shape)


@dataclass(frozen=True)
class Schedule:
    """One iteration's inertia weight, weight of the exponential term, and speed limit."""

    inertia: float
    leap: float
    limit: float


def schedule(constants: Constants, iteration: int) -> Schedule:
    """Algorithm 2: once exploring ends, the speed limit shrinks and the inertia settles."""
    controlled, w = max(0, iteration + 1 - constants.explore), constants.w
    for _ in range(min(controlled, 200)):
        w = constants.r * (1 - w) / (1 + w)
    return Schedule(w, constants.a * constants.r**iteration, constants.k**controlled)


def leap(position: Array, personal_best: Array, cap: float) -> Array:
    """The exponential term γ, one value per particle, capped because it has a pole at the best."""
    distance = np.linalg.norm(personal_best - position, axis=1, keepdims=True)
    return np.exp(1 / np.maximum(distance, 1 / np.log(cap)))


def pulls(constants: Constants, rule: int) -> tuple[float, ...]:
    """Lines 4, 6 and 8: the pull of the personal best, global best, personal worst and global worst."""
    c = constants
    return ((c.b, c.c, c.d, c.e), (c.b, c.c, 0, 0), (c.c1, c.c2, 0, 0))[rule]


def velocity(
    constants: Constants,
    rule: int,
    iteration: int,
    position: Array,
    previous: Array,
    attractors: tuple[Array, Array, Array, Array],
    rng: np.random.Generator,
) -> Array:
    """Algorithm 1: each particle's next velocity. `attractors` are in the order of `pulls`."""
    now = schedule(constants, iteration)
    new = now.inertia * previous + constants.exponential_term(now.leap, position, attractors[0], rng)
    for pull, attractor in zip(pulls(constants, rule), attractors, strict=True):
        new += pull * rng.random(position.shape) * (attractor - position)
    return np.clip(new, -now.limit, now.limit)

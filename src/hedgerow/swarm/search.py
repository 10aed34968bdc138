"""The batch-cumulative search. Subpopulations are immutable, so a lost step can simply be redone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from hedgerow.progress import plot
from hedgerow.swarm.rules import Array, Constants, velocity

RULES = 3
Loss = Callable[[Array, range], float]  # a position's loss, summed over some segments of the data
Losses = Callable[[Array, range], Array]  # the same for each of several positions


@dataclass(frozen=True)
class SwarmConfig:
    """The size, length and seed of one search."""

    particles: int = 4  # in each subpopulation
    iterations: int = 4  # on each segment
    segments: int = 2
    spread: float = 1.0  # how far from the start the first particles lie
    constants: Constants = field(default_factory=Constants)
    seed: int = 0
    final_segments: int = 0  # further ones that judge only the positions remembered, to unmask lucky ones


@dataclass(frozen=True)
class Evaluated:
    """A position for each particle, and its cumulative loss."""

    positions: Array
    losses: Array

    def where(self, better: np.ndarray, other: Evaluated) -> Evaluated:
        """With the entries of `other` for the particles where `better` holds."""
        positions = np.where(better[:, None], other.positions, self.positions)
        return Evaluated(positions, np.where(better, other.losses, self.losses))


@dataclass(frozen=True)
class Subpopulation:
    """The particles that share one velocity rule, with their personal bests and worsts."""

    rule: int
    position: Array
    velocity: Array
    best: Evaluated
    worst: Evaluated
    segments: int = 0  # how many the losses cover


@dataclass(frozen=True)
class Step:
    """What every subpopulation is told at one iteration, including the global best and worst."""

    config: SwarmConfig
    segments: int
    iteration: int
    best: Array
    worst: Array


Advance = Callable[[Sequence[Subpopulation], Step], Sequence[Subpopulation]]


def _scatter(rule: int, starts: Array, config: SwarmConfig, segment: int = 0) -> Subpopulation:
    """The starts are dealt out to the particles. The first to get one sits on it, and the rest near it."""
    starts, numbers = np.atleast_2d(starts), rule + RULES * np.arange(config.particles)
    rng, centres = np.random.default_rng([config.seed, rule, segment, 0]), starts[numbers % len(starts)]
    offsets = rng.uniform(-config.spread, config.spread, shape := centres.shape)
    position = np.clip(centres + offsets * (numbers >= len(starts))[:, None], -1, 1)
    memory = Evaluated(position, np.zeros(config.particles))
    return Subpopulation(rule, position, rng.uniform(-0.1, 0.1, shape) * config.spread, memory, memory)


def advance(group: Subpopulation, step: Step, losses: Losses) -> Subpopulation:
    """One step of one subpopulation: take in a new segment if there is one, and otherwise move."""
    if group.segments < step.segments:
        # Eq. 1. Remembered positions meet the new segment too, so all compare on the same data.
        distinct = {p.tobytes(): p for p in (*group.best.positions, *group.worst.positions)}
        new = losses(np.array(list(distinct.values())), range(group.segments, step.segments))
        known = dict(zip(distinct, new, strict=True))
        best, worst = (
            replace(memory, losses=memory.losses + [known[p.tobytes()] for p in memory.positions])
            for memory in (group.best, group.worst)
        )
        if group.segments:  # Algorithm 3, line 6: a settled swarm could not follow the new data
            group = _scatter(group.rule, step.best, step.config, group.segments)
        return replace(group, best=best, worst=worst, segments=step.segments)
    rng = np.random.default_rng([step.config.seed, group.rule, step.segments, step.iteration + 1])
    attractors = group.best.positions, step.best, group.worst.positions, step.worst
    moving = velocity(
        step.config.constants, group.rule, step.iteration, group.position, group.velocity, attractors, rng
    )
    position = np.clip(group.position + moving, -1, 1)
    now = Evaluated(position, losses(position, range(step.segments)))
    return replace(
        group,
        position=position,
        velocity=position - group.position,
        best=group.best.where(now.losses < group.best.losses, now),
        worst=group.worst.where(now.losses > group.worst.losses, now),
    )


def each(loss: Loss) -> Losses:
    """The loss of several positions, from the loss of one."""
    return lambda positions, segments: np.array([loss(position, segments) for position in positions])


def in_process(loss: Loss) -> Advance:
    """Advance the subpopulations one after another, in this process."""
    return lambda groups, step: [advance(group, step, each(loss)) for group in groups]


def _extreme(memories: Sequence[Evaluated], pick: Callable[[Array], np.intp]) -> tuple[Array, float]:
    losses = np.concatenate([m.losses for m in memories])
    index = pick(losses)
    return np.concatenate([m.positions for m in memories])[index], float(losses[index])


def evaluations(config: SwarmConfig) -> int:
    """About how many times a search scores a position on a segment."""
    moves = config.iterations * sum(range(config.segments + 1))
    return RULES * config.particles * (moves + 2 * (config.segments + config.final_segments) - 1)


def minimise(
    advance_all: Advance, starts: Array, config: SwarmConfig, name: str = "swarm"
) -> tuple[Array, float]:
    """The best position and its cumulative loss. A particle begins at each of one or more `starts`."""
    groups: Sequence[Subpopulation] = [_scatter(rule, starts, config) for rule in range(RULES)]
    best, worst, lowest = groups[0].position[0], groups[0].position[0], np.inf
    # The step before a segment's first iteration takes in the segment.
    steps = [*product(range(1, config.segments + 1), range(-1, config.iterations))]
    steps += [(config.segments + config.final_segments, -1)] * bool(config.final_segments)
    for number, (segments, iteration) in enumerate(steps):
        groups = advance_all(groups, Step(config, segments, iteration, best, worst))
        best, lowest = _extreme([group.best for group in groups], np.argmin)
        worst, _ = _extreme([group.worst for group in groups], np.argmax)
        for group in groups:
            run = f"{name}/subpopulation {group.rule + 1}"
            plot(run, "swarm/best_loss", number, float(group.best.losses.min() / segments))
    return best, lowest

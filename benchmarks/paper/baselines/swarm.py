"""The loop that the rival swarms share. A rival is a generator of velocities, which watches the swarm."""

from dataclasses import dataclass

import numpy as np

from hedgerow.swarm.rules import Array

SPEED_LIMIT = 0.4  # a fifth of the range, as is usual


@dataclass
class Swarm:
    position: Array
    velocity: Array
    losses: Array
    best: Array  # each particle's
    lowest: Array
    progress: float = 0.0  # through the iterations
    stalled: int = 0  # iterations since the leader last improved

    @property
    def leader(self):
        return self.best[self.lowest.argmin()]

    @property
    def falling_inertia(self):
        return 0.9 - 0.5 * self.progress

    def best_among(self, neighbours):
        """For each row of particles' numbers, the best position that any of them has found."""
        return self.best[neighbours[np.arange(len(neighbours)), self.lowest[neighbours].argmin(1)]]

    def pulled(self, inertia, pulls, attractors, rng):
        """PSO's velocity rule, for any number of attractors."""
        velocity = inertia * self.velocity
        for pull, attractor in zip(pulls, attractors, strict=True):
            velocity += pull * rng.random(velocity.shape) * (attractor - self.position)
        return np.clip(velocity, -SPEED_LIMIT, SPEED_LIMIT)


def teams(order, size):
    """Each particle's team, once `order` is cut into teams of this size. The last may wrap round."""
    first = order.argsort() // size * size
    return order[(first[:, None] + np.arange(size)) % len(order)]


def fly(rule, losses, first, iterations, rng):
    """The leader at the start and after each iteration. Positions stay in [-1, 1]."""
    now = losses(first)
    swarm = Swarm(first, np.zeros_like(first), now, first.copy(), now.copy())
    leaders = [swarm.leader.copy()]
    for iteration, velocity in zip(range(iterations), rule(swarm, rng), strict=False):
        position = np.clip(swarm.position + velocity, -1, 1)
        swarm.position, swarm.velocity, swarm.losses = position, position - swarm.position, losses(position)
        swarm.stalled = 0 if swarm.losses.min() < swarm.lowest.min() else swarm.stalled + 1
        better = swarm.losses < swarm.lowest
        swarm.best[better], swarm.lowest[better] = position[better], swarm.losses[better]
        swarm.progress = (iteration + 1) / iterations
        leaders.append(swarm.leader.copy())
    return leaders

"""Fitness-based multi-role PSO (Xia and others): a particle's rank in its team decides what it follows.

The three pulls are the paper's Table 5. Which role gives which attractor which pull is our choice, and the
published method's two tuning operators are left out.
"""

import numpy as np

from benchmarks.paper.baselines.swarm import teams

HIGH, MIDDLE, LOW = 1.2, 0.7, 0.2
# For leaders, ramblers and followers: towards their own best, their team's and the swarm's.
ROLES = np.array([(MIDDLE, LOW, HIGH), (HIGH, MIDDLE, LOW), (LOW, HIGH, MIDDLE)])
TEAM, PATIENCE = 6, 5


def fmpso(swarm, rng):
    while True:
        if swarm.progress == 0 or swarm.stalled % PATIENCE == PATIENCE - 1:
            team = teams(rng.permutation(len(swarm.position)), TEAM)
        rank = (swarm.losses[team] < swarm.losses[:, None]).sum(1)
        pulls = ROLES[rank * len(ROLES) // TEAM].T[..., None]
        attractors = swarm.best, swarm.best_among(team), swarm.leader
        yield swarm.pulled(swarm.falling_inertia, pulls, attractors, rng)

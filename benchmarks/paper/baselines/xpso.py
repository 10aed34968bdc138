"""Expanded PSO (Xia and others): three attractors, pulls learnt from the elite, and forgetting.

A particle forgets more of the shared attractors the further it is from the leader. The scale is our choice.
"""

import numpy as np

RATE, PATIENCE, ELITE = 0.2, 5, 0.5  # the paper's Table 5
FIRST_PULL, PULL_SPREAD, FORGETTING = 1.35, 0.1, 0.01


def xpso(swarm, rng):
    count, means = len(swarm.position), np.full((3, 1, 1), FIRST_PULL)
    while True:
        ring, pulls = rng.permutation(count), rng.normal(means, PULL_SPREAD, (3, count, 1))
        neighbours = ring[(ring.argsort()[:, None] + [-1, 0, 1]) % count]
        rank = np.linalg.norm(swarm.position - swarm.leader, axis=1).argsort().argsort()
        kept = 1 - FORGETTING * rank[:, None] / count * np.ptp(swarm.position, axis=0)
        while True:
            attractors = swarm.best, kept * swarm.best_among(neighbours), kept * swarm.leader
            yield swarm.pulled(swarm.falling_inertia, pulls, attractors, rng)
            if swarm.stalled and swarm.stalled % PATIENCE == 0:
                break
        elite = swarm.lowest.argsort()[: int(ELITE * count)]
        means += RATE * (pulls[:, elite].mean(1, keepdims=True) - means)

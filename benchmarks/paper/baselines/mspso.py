"""Multi-swarm PSO (Xia, Gui and Zhan): teams merge as time passes, and the leader probes unvisited ground.

The worst particle makes each probe, so that it costs no further evaluation. There is no local search.
"""

import numpy as np

from benchmarks.paper.baselines.swarm import teams

CONSTRICTION, PULL, REGIONS = 0.7298, 1.49445, 10


def mspso(swarm, rng):
    count, dimensions = swarm.position.shape
    sizes = [size for size in range(2, count + 1) if count % size == 0]
    visits, order = np.zeros((dimensions, REGIONS)), rng.permutation(count)
    while True:
        size = sizes[int(swarm.progress * len(sizes))]
        if swarm.stalled and swarm.stalled % (size // 2) == 0:
            order = rng.permutation(count)
        attractors = swarm.best, swarm.best_among(teams(order, size))
        velocity = swarm.pulled(CONSTRICTION, (PULL, PULL), attractors, rng)
        regions = np.minimum((swarm.best + 1) / 2 * REGIONS, REGIONS - 1).astype(int)
        np.add.at(visits, (np.arange(dimensions), regions), 1)
        probe, axis, worst = swarm.leader.copy(), rng.integers(dimensions), swarm.lowest.argmax()
        probe[axis] = 2 * (visits[axis].argmin() + rng.random()) / REGIONS - 1
        velocity[worst] = probe - swarm.position[worst]
        yield velocity

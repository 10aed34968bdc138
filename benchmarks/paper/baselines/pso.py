"""Plain PSO, with Clerc and Kennedy's constriction constants."""

INERTIA, PULL = 0.7298, 1.49618


def pso(swarm, rng):
    while True:
        yield swarm.pulled(INERTIA, (PULL, PULL), (swarm.best, swarm.leader), rng)

"""ExPSO's constants on shifted test functions. An optimum at the origin would flatter the printed ones.

Usage: python benchmarks/swarm.py [--search]  (--search ranks other constants, on other shifts)
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np

from hedgerow.swarm.rules import PRINTED, Constants
from hedgerow.swarm.search import SwarmConfig, in_process, minimise

DIMENSIONS = 30
FUNCTIONS = {
    "sphere": (100, lambda x: x @ x),
    "rastrigin": (5.12, lambda x: (x * x - 10 * np.cos(2 * np.pi * x) + 10).sum()),
    "rosenbrock": (30, lambda x: (100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2).sum()),
}


def reached(constants, name, seed):
    (bound, function), shift = FUNCTIONS[name], np.random.default_rng(seed).uniform(-0.6, 0.6, DIMENSIONS)
    config = SwarmConfig(10, 100, segments=1, constants=constants, seed=seed)
    return minimise(in_process(lambda x, _: function(bound * (x - shift))), np.zeros(DIMENSIONS), config)[1]


def medians(constants, seeds):
    return [np.median([reached(constants, name, seed) for seed in seeds]) for name in FUNCTIONS]


if "--search" in sys.argv:
    grid = product((0.02, 0.2), (1.5, 2.0), (-0.02, -0.2), (-1.0, 0.5, 2.0), (0.95,))
    tried = [replace(Constants(), a=a, b=b, c=b, d=d, e=d, c1=c1, k=k) for a, b, d, c1, k in grid]
    scores = sorted((np.log10(medians(constants, (100, 101))).mean(), str(constants)) for constants in tried)
    print(*scores[:6], scores[-1], sep="\n")
else:
    print(f"| constants | {' | '.join(FUNCTIONS)} |\n|---|---|---|---|")
    for title, constants in (("as printed", PRINTED), ("default", Constants())):
        print(f"| {title} | {' | '.join(f'{value:,.0f}' for value in medians(constants, range(9)))} |")

"""Table 9. A shifted function has its optimum moved to a random place, a new one in each run."""

from functools import partial

import numpy as np
from scipy import stats

from benchmarks.paper.classic import FUNCTIONS
from benchmarks.paper.swarms import PARTICLES, SWARMS, as_printed
from hedgerow.progress import track

SOLVED = 1e-8  # smaller errors tie
REFERENCES = ("ExPSO, default", "ExPSO, as printed")


def median_error(swarm, function, shifted, iterations, seeds):
    if swarm is as_printed:
        swarm = partial(swarm, unit=function.half_range)

    def reached(seed):
        rng = np.random.default_rng(seed)
        first = rng.uniform(-1, 1, (PARTICLES, len(function.optimum)))
        moved_to = rng.uniform(-0.6, 0.6, first.shape[1]) if shifted else None

        def losses(positions, _segments):
            return function.errors(positions, moved_to) + function.noisy * rng.random(len(positions))

        return function.errors(swarm(losses, first, iterations, seed)[-1][None], moved_to)[0]

    return max(SOLVED, float(np.median(list(map(reached, seeds)))))


def statistics(errors):
    """The tests take logarithms, or the few functions with huge values would decide them."""
    logs = {name: np.log10(list(own.values())) for name, own in errors.items()}
    ranks = stats.rankdata(list(logs.values()), axis=0).mean(1)

    def wilcoxon(reference, other):
        """A negative z favours the reference."""
        test = stats.wilcoxon(logs[reference], logs[other], alternative="greater", method="approx")
        return {"z": float(test.zstatistic), "p": float(2 * stats.norm.sf(abs(test.zstatistic)))}

    return {
        "ranks": dict(zip(logs, ranks.tolist(), strict=True)),
        "friedman_p": float(stats.friedmanchisquare(*logs.values()).pvalue),
        "wilcoxon": {
            own: {other: wilcoxon(own, other) for other in logs if other != own} for own in REFERENCES
        },
    }


def measure(_study, runs=15, iterations=100):
    figures = {}
    for kind in ("plain", "shifted"):
        errors = {
            name: {
                title: median_error(swarm, function, kind == "shifted", iterations, range(runs))
                for title, function in FUNCTIONS.items()
            }
            for name, swarm in track(SWARMS.items(), len(SWARMS), f"swarms on {kind} functions")
        }
        figures[kind] = {"errors": errors, **statistics(errors)}
    return figures

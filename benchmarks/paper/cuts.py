"""What the swarm earns: other ways to choose one cut, the searches with as many evaluations.

It cuts a default bundle's largest version further, and gives the distillation loss on validation texts before
any retraining.
"""

from dataclasses import replace

import numpy as np

from benchmarks.paper.baselines.pso import pso
from benchmarks.paper.baselines.swarm import fly
from benchmarks.paper.study import origin_of
from hedgerow.compression.fitness import fitness_on
from hedgerow.compression.rounds import Round, prepare_search, weights_left
from hedgerow.config import DEFAULT_BASE, SPARSITY
from hedgerow.swarm.search import RULES, in_process, minimise

VALIDATION_TEXTS = 400


def uniform(cut):
    """Every sublayer keeps the same share of its units, the best ones."""
    shares = (np.linspace(1, 0, 2 * len(r.importance) + 1)[1::2] if r else None for r in cut.rankings)
    return replace(
        cut, rankings=[r and replace(r, importance=own) for r, own in zip(cut.rankings, shares, strict=True)]
    )


def random_search(loss, first, count, rng):
    more = rng.uniform(first.min(), first.max(), (count - len(first), first.shape[1]))
    return min([*first, *more], key=loss)


def plain_pso(loss, position, count, rng):
    iterations = -(-count // len(position)) - 1
    return fly(pso, lambda some: np.array(list(map(loss, some))), position, iterations, rng)[-1]


def compare(origin, rate, seed, validation):
    teacher, swarm, rng = origin.teacher, origin.budget.swarm(rate, seed), np.random.default_rng(seed)
    weights = weights_left(teacher.model, rate)
    plan, data = Round(rate, weights, SPARSITY, swarm, 0), teacher.data
    cut, fitness = prepare_search(origin.versions[0], replace(data, seed=seed), plan)
    start, spent = np.zeros(cut.dimensions), []

    def counted(particle, segments):
        spent.append(len(segments))
        return fitness(particle, segments)

    found = {"greedy importance": start, "BC-ExPSO": minimise(in_process(counted), start, swarm)[0]}
    first = rng.uniform(-swarm.spread, swarm.spread, (RULES * swarm.particles, len(start)))
    first[0] = start
    for name, search in (("random search", random_search), ("plain PSO", plain_pso)):
        found[name] = search(
            lambda p: fitness(p, range(swarm.segments)), first, sum(spent) // swarm.segments, rng
        )
    held, even = (fitness_on(own, data, [validation]) for own in (cut, uniform(cut)))
    return {"uniform": even(start, range(1))} | {name: held(p, range(1)) for name, p in found.items()}


def measure(study, dataset="mr", base=DEFAULT_BASE, rate=75, seeds=3):
    origin = origin_of(study.bundle(dataset, base))
    data = origin.teacher.data
    validation = data.validation.sample(VALIDATION_TEXTS, np.random.default_rng(0))
    validation = validation.taught_by(origin.teacher.model, data.tokenizer)
    runs = [compare(origin, rate, seed + 1, validation) for seed in range(seeds)]
    return {name: [run[name] for run in runs] for name in runs[0]}

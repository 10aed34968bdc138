"""What the swarm earns: other ways to choose one cut, with as many evaluations.

Usage: python benchmarks/swarm_cuts.py BUNDLE [RATE]  (needs the bundle's work folder)

It cuts the bundle's largest version to RATE, and gives the distillation loss on validation texts before any
retraining, for three seeds.
"""

import sys
from dataclasses import replace

import numpy as np

from hedgerow.compression.fitness import fitness_on
from hedgerow.compression.rounds import Round, prepare_search
from hedgerow.pipeline.packaging import find_origin
from hedgerow.runtime.bundle import open_bundle
from hedgerow.swarm.search import RULES, in_process, minimise

SEEDS, VALIDATION_TEXTS = (1, 2, 3), 400


def uniform(cut):
    """Every sublayer keeps the same share of its units, the best ones."""
    worths = (np.linspace(1, 0, 2 * len(r.worth) + 1)[1::2] if r else None for r in cut.rankings)
    return replace(
        cut, rankings=[r and replace(r, worth=w) for r, w in zip(cut.rankings, worths, strict=True)]
    )


def random_search(loss, first, count, rng):
    more = rng.uniform(first.min(), first.max(), (count - len(first), first.shape[1]))
    return min([*first, *more], key=loss)


def plain_pso(loss, position, count, rng):
    """With Clerc and Kennedy's constriction constants."""
    best, lowest, velocity = position.copy(), np.array(list(map(loss, position))), 0 * position
    for _ in range(-(-count // len(position)) - 1):
        pulls = rng.random((2, *position.shape)) * [best - position, best[lowest.argmin()] - position]
        velocity = 0.7298 * velocity + 1.49618 * pulls.sum(0)
        position = np.clip(position + velocity, -1, 1)
        now = np.array(list(map(loss, position)))
        best[now < lowest], lowest = position[now < lowest], np.minimum(now, lowest)
    return best[lowest.argmin()]


def compare(origin, rate, seed, validation):
    dense, swarm, rng = origin.dense, origin.budget.swarm(rate, seed), np.random.default_rng(seed)
    weights = int(dense.model.block_weights * (1 - rate / 100))
    plan, task = Round(rate, weights, origin.config.compression.sparsity, swarm, 0), dense.task
    cut, fitness = prepare_search(origin.versions[0].model, replace(task, seed=seed), plan)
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
    held, even = (fitness_on(own, task.tokenizer, [validation]) for own in (cut, uniform(cut)))
    return {"uniform": even(start, range(1))} | {name: held(p, range(1)) for name, p in found.items()}


def main(bundle, rate=75):
    origin = find_origin(open_bundle(bundle))
    task = origin.dense.task
    validation = task.validation.sample(VALIDATION_TEXTS, np.random.default_rng(0))
    validation = validation.taught_by(origin.dense.model, task.tokenizer)
    runs = [compare(origin, int(rate), seed, validation) for seed in SEEDS]
    for name in runs[0]:
        losses = [run[name] for run in runs]
        print(f"| {name} | {np.mean(losses):.3f} | {', '.join(f'{loss:.3f}' for loss in losses)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""What the swarm earns: a default bundle's dense model climbs the ladder with each way of choosing its cuts.

Every way gets the rung's time and weights, and the build's own retraining. The searches get as many
evaluations. The loss is that of distillation on validation texts, at the last rung.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from benchmarks.paper.baselines.pso import pso
from benchmarks.paper.baselines.swarm import fly
from benchmarks.paper.study import origin_of
from benchmarks.paper.timing import median_seconds
from hedgerow.compression.rounds import prepare_search, retrained
from hedgerow.config import DEFAULT_BASE
from hedgerow.export.running import in_onnx_runtime
from hedgerow.pipeline.recipe import cutting_rounds
from hedgerow.runtime.tokens import first_windows
from hedgerow.swarm.search import RULES, evaluations, in_process, minimise
from hedgerow.training.examples import infer
from hedgerow.training.objective import distillation_loss

VALIDATION_TEXTS, ROUNDS = 1000, 9


def _first_particles(cut, swarm, rng):
    numbers = np.arange(RULES * swarm.particles)
    offsets = rng.uniform(-swarm.spread, swarm.spread, (len(numbers), cut.starts.shape[1]))
    return cut.starts[numbers % len(cut.starts)] + offsets * (numbers >= len(cut.starts))[:, None]


def random_search(cut, fitness, swarm):
    rng, segments = np.random.default_rng(swarm.seed), range(swarm.segments)
    first, count = _first_particles(cut, swarm, rng), evaluations(swarm) // len(segments)
    more = rng.uniform(first.min(0), first.max(0), (max(0, count - len(first)), first.shape[1]))
    return min([*first, *more], key=lambda particle: fitness(particle, segments))


def plain_pso(cut, fitness, swarm):
    rng, segments = np.random.default_rng(swarm.seed), range(swarm.segments)
    first = _first_particles(cut, swarm, rng)
    iterations = evaluations(swarm) // len(segments) // len(first) - 1
    return fly(pso, lambda some: np.array([fitness(one, segments) for one in some]), first, iterations, rng)[
        -1
    ]


WAYS = {
    "BC-ExPSO": lambda cut, fitness, swarm: minimise(in_process(fitness), cut.starts, swarm)[0],
    "uniform": lambda cut, *_: cut.starts[0],
    "uniform, with no limit on time": lambda cut, *_: cut.starts[0],
    "greedy": lambda cut, *_: cut.starts[1],
    "plain PSO": plain_pso,
    "random search": random_search,
}
EVERY_WAY = ";".join(WAYS)


def climbed(origin, way, rates, seed):
    model, data = origin.teacher.model, replace(origin.teacher.data, seed=seed)
    for plan in cutting_rounds(rates, model, origin.budget, seed):
        plan = replace(plan, time=math.inf) if "no limit" in way else plan
        cut, fitness = prepare_search(model, data, plan)
        model = retrained(cut.apply(WAYS[way](cut, fitness, plan.swarm)), data, plan).model
    return model


def measure(study, dataset="mr", base=DEFAULT_BASE, rates="50,75", seeds=3, ways=EVERY_WAY):
    """--ways are joined by semicolons."""
    bundle = study.bundle(dataset, base)
    origin, ladder = origin_of(bundle), tuple(map(int, rates.split(",")))
    data = origin.teacher.data
    held = data.validation.sample(VALIDATION_TEXTS, np.random.default_rng(0))
    held = held.taught_by(origin.teacher.model, data.tokenizer)
    models = {
        (way, seed): study.once(
            f"cut by {way}", (bundle.name, ladder, seed), partial(climbed, origin, way, ladder, seed)
        )
        for seed in range(1, seeds + 1)
        for way in ways.split(";")
    }
    runs = {key: in_onnx_runtime(model, data) for key, model in models.items()}
    seconds = median_seconds(runs, [held.texts[:256]] * ROUNDS)
    figures = {}
    for (way, seed), model in models.items():
        outputs = map(torch.from_numpy, infer(model, first_windows(data.tokenizer, held.texts)))
        figures.setdefault(way, []).append(
            {
                "loss": float(distillation_loss(data.rule, *outputs, held)),
                "texts_a_second": len(held.texts[:256]) / seconds[way, seed],
                "sublayers": sum(bool(sublayer.width) for sublayer in model.sublayers),
            }
        )
    return figures

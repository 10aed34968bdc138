"""Figure 12. One small network learns the labels from its base's mean word vectors.

An epoch is one pass in small batches for a gradient method, and one pass of each of 30 particles for a swarm.
Each method gets the learning rate or first spread, of a few, with which it ends lowest.
"""

from functools import partial

import numpy as np
import torch
from pytorch_optimizer import Adan
from torch.nn import functional as F

from benchmarks.paper.baselines.adaplus import AdaPlus
from benchmarks.paper.study import EVERY_DATASET
from benchmarks.paper.swarms import PARTICLES, SWARMS
from hedgerow.config import DEFAULT_BASE, BuildConfig
from hedgerow.pipeline.preparing import prepare
from hedgerow.progress import track
from hedgerow.runtime.tokens import first_windows
from hedgerow.training.loop import MAX_GRADIENT_NORM, lr_schedule

INPUTS, HIDDEN, BATCH, SEGMENTS = 32, 8, 128, 4
SPREADS = (0.03, 0.1, 0.3, 1.0)
GRADIENT_METHODS = {
    "Adam": (torch.optim.Adam, (0.03, 0.1, 0.3)),
    "Adagrad": (torch.optim.Adagrad, (0.3, 1.0, 3.0)),
    "Adadelta": (torch.optim.Adadelta, (10.0, 30.0, 100.0)),
    "AdaPlus": (AdaPlus, (0.03, 0.1, 0.3)),
    "Adan": (Adan, (0.03, 0.1, 0.3)),
}


class Problem:
    """The network's weights are one vector, so that swarms and gradient methods minimise the same thing."""

    def __init__(self, model, data, texts):
        sample = data.train.sample(texts, np.random.default_rng(0))
        means = torch.stack(
            [model.token_embeddings[ids].mean(0) for ids in first_windows(data.tokenizer, sample.texts)]
        )
        self.x = (
            torch.linalg.svd(means - means.mean(0), full_matrices=False).U[:, :INPUTS] * len(means) ** 0.5
        )
        self.classes, self.outputs = torch.tensor(sample.classes), len(data.labels)
        self.sizes = [INPUTS * HIDDEN, HIDDEN, HIDDEN * self.outputs, self.outputs]

    def losses(self, weights, rows=slice(None)):
        """The mean loss of each of several networks."""
        first, first_bias, second, second_bias = weights.split(self.sizes, 1)
        hidden = (first.view(-1, HIDDEN, INPUTS) @ self.x[rows].T + first_bias[..., None]).relu()
        logits = second.view(-1, self.outputs, HIDDEN) @ hidden + second_bias[..., None]
        return F.cross_entropy(logits, self.classes[rows].expand(len(weights), -1), reduction="none").mean(1)

    def on_segments(self, positions, segments):
        size = len(self.x) // SEGMENTS
        rows = slice(size * segments.start, size * segments.stop)
        return len(segments) * self.losses(torch.tensor(positions).float(), rows).double().numpy()


def by_swarm(swarm, problem, epochs, spread, seed):
    """BC-ExPSO meets the texts a segment at a time, and its rivals meet them all at once."""
    first = np.random.default_rng(seed).uniform(-spread, spread, (PARTICLES, sum(problem.sizes)))
    leaders = swarm(problem.on_segments, first, epochs - 1, seed, SEGMENTS, spread)
    return problem.losses(torch.tensor(np.array(leaders)).float())


def by_gradient(method, problem, epochs, rate, seed):
    """With the product's learning rate schedule and gradient clipping."""
    torch.manual_seed(seed)
    weights, trail = (0.6 * torch.rand(1, sum(problem.sizes)) - 0.3).requires_grad_(), []
    optimiser, steps = method([weights], lr=rate), epochs * -(-len(problem.x) // BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, partial(lr_schedule, steps=steps))
    for _ in range(epochs):
        trail.append(weights.detach().clone())
        for rows in torch.randperm(len(problem.x)).split(BATCH):
            optimiser.zero_grad()
            problem.losses(weights, rows).backward()
            torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM)
            optimiser.step()
            schedule.step()
    return problem.losses(torch.cat(trail))


def best_curve(run, settings, seeds):
    """The setting is chosen on a seed of its own."""
    setting = min(settings, key=lambda own: run(own, seeds)[-1].nan_to_num(np.inf))
    curve = np.median([run(setting, seed).numpy() for seed in range(seeds)], 0)
    return {"setting": setting, "losses": curve.astype(float).round(4).tolist()}


def measure(study, datasets=EVERY_DATASET, base=DEFAULT_BASE, texts=2048, epochs=100, seeds=3):
    methods = {name: (partial(by_swarm, swarm), SPREADS) for name, swarm in SWARMS.items()}
    methods |= {name: (partial(by_gradient, own), rates) for name, (own, rates) in GRADIENT_METHODS.items()}
    figures = {}
    for dataset in datasets.split(","):
        prepared = prepare(study.file(dataset, "train"), BuildConfig(base, plain=True))
        problem = Problem(prepared.model, prepared.data, texts)
        figures[dataset] = {
            name: best_curve(partial(run, problem, epochs), settings, seeds)
            for name, (run, settings) in track(methods.items(), len(methods), f"optimisers on {dataset}")
        }
    return figures

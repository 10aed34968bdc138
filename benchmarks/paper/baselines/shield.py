"""SHIELD (Le, Park and Lee): a frozen model's last layer becomes a random mix of diverse heads.

Heads are made diverse in their gradients at the pooled state, not at the word vectors, and each head's
architecture is chosen on the training texts.
"""

import copy
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from benchmarks.paper.baselines.dt import alignments
from benchmarks.paper.portable import Portable
from hedgerow.training.examples import stream
from hedgerow.training.loop import train

HEADS, DEPTHS, WIDTH = 5, 3, 64
TAU, DIVERSITY, BATCH, LEARNING_RATE = 0.1, 0.5, 64, 1e-3


def expert(inputs, classes, depth):
    sizes = [inputs, *[WIDTH] * depth]
    hidden = [layer for size in sizes[:-1] for layer in (nn.Linear(size, WIDTH), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(sizes[-1], classes))


class Shield(nn.Module):
    def __init__(self, inputs, classes):
        super().__init__()
        self.heads = nn.ModuleList(
            nn.ModuleList(expert(inputs, classes, depth) for depth in range(DEPTHS)) for _ in range(HEADS)
        )
        self.architecture = nn.Parameter(torch.zeros(HEADS, DEPTHS))
        self.gate = nn.Linear(HEADS * classes + inputs, HEADS)
        nn.init.ones_(self.gate.bias)  # a head's weight multiplies its logits, so it starts positive

    def keep_best_experts(self):
        best = self.architecture.argmax(1).tolist()
        self.heads = nn.ModuleList(head[n : n + 1] for head, n in zip(self.heads, best, strict=True))
        self.architecture = nn.Parameter(torch.zeros(HEADS, 1))

    def forward(self, features):
        """The logits, and each head's own."""
        votes = [
            sum(share * own(features) for share, own in zip(shares, head, strict=True))
            for shares, head in zip(self.architecture.softmax(1), self.heads, strict=True)
        ]
        weights = self.gate(torch.cat([*votes, features], 1)).float()
        drawn = F.gumbel_softmax(weights, TAU) * weights
        return (drawn[..., None] * torch.stack(votes, 1)).mean(1), votes


@torch.no_grad()
def scores(frozen, heads, texts):
    return heads(torch.from_numpy(frozen.outputs(texts)[:, 0]))[0].softmax(1).numpy()


def shield(model, data, steps=500):
    model, width = copy.deepcopy(model), model.classifier.in_features
    model.classifier = nn.Linear(width, width)  # so that its outputs are its pooled state
    model.classifier.load_state_dict({"weight": torch.eye(width), "bias": torch.zeros(width)})
    frozen, heads = Portable([model], data), Shield(width, len(data.labels))
    features, classes = torch.from_numpy(frozen.outputs(data.train.texts)[:, 0]), data.train.classes
    rows = stream(classes, np.random.default_rng(data.seed))

    def losses(_step):
        batch = list(islice(rows, BATCH))
        x, wanted = features[batch].requires_grad_(), torch.tensor(classes[batch])
        logits, votes = heads(x)
        alike = alignments([F.cross_entropy(own, wanted) for own in votes], x).mean()
        yield F.cross_entropy(logits, wanted) + DIVERSITY * alike

    train(heads, losses, range(steps), steps, LEARNING_RATE, name="SHIELD's architecture")
    heads.keep_best_experts()
    train(heads, losses, range(steps), steps, LEARNING_RATE, name="SHIELD")
    return partial(scores, frozen, heads)

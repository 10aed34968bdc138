"""Stochastic multi-expert heads (Eq. 6 to 11) on a frozen base."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from hedgerow.runtime.routing import HEADS
from hedgerow.training.examples import stream
from hedgerow.training.loop import train

EXPERTS, WIDTH, TAU = 3, 32, 0.5
STEPS, LEARNING_RATE = 200, 3e-4


class Layer(nn.Module):
    """A linear layer for each head, on [heads, texts, inputs] or on inputs that all heads share."""

    def __init__(self, inputs: int, outputs: int, scale: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(HEADS, inputs, outputs) * scale / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(HEADS, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


def _offsets(logits: Tensor, classes: Tensor) -> Tensor:
    """What to add to the logits for their mean scores to be the shares of these classes."""
    shares, offsets = F.one_hot(classes, logits.shape[1]).float().mean(0), torch.zeros(logits.shape[1])
    for _ in range(50):
        offsets += ((shares + 1e-6) / ((logits + offsets).softmax(1).mean(0) + 1e-6)).log()
    return offsets


class Heads(nn.Module):
    """Before training they give exactly the classifier's logits, whatever the noise."""

    def __init__(self, classifier: nn.Linear) -> None:
        super().__init__()
        classes, hidden = classifier.weight.shape
        self.temperature = 1.0
        self.experts = [
            [
                *(Layer(WIDTH if i else hidden, WIDTH) for i in range(depth)),
                Layer(WIDTH if depth else hidden, classes, 0),
            ]
            for depth in range(EXPERTS)
        ]
        self.layers = nn.ModuleList(layer for expert in self.experts for layer in expert)
        self.gate = nn.Linear(HEADS * classes + hidden, HEADS)
        with torch.no_grad():
            self.experts[0][0].weight.copy_(EXPERTS * classifier.weight.T)
            self.experts[0][0].bias.copy_(EXPERTS * classifier.bias)
            self.gate.weight *= 0.1

    def forward(self, features: Tensor, noise: Tensor) -> Tensor:
        """From [texts, hidden] and Gumbel noise [texts, draws, heads] to [texts, draws, classes]."""
        outputs = []
        for *hidden, last in self.experts:
            x = features
            for layer in hidden:
                x = F.relu(layer(x))
            outputs.append(last(x))
        votes = torch.stack(outputs).mean(0).transpose(0, 1)  # Eq. 6, each head's experts averaged
        gate = self.gate(torch.cat([votes.flatten(1), features], 1))  # Eq. 10
        return F.softmax((gate[:, None] + noise) / TAU, -1) @ votes / self.temperature  # Eq. 11 and 9

    @torch.no_grad()
    def noiseless_logits(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        return self.forward(torch.tensor(features), torch.zeros(len(features), 1, HEADS))[:, 0].numpy()

    def learn(self, features: NDArray[np.float32], classes: NDArray[np.int64], seed: int) -> None:
        rng = np.random.default_rng(seed)
        rows, inputs, targets = stream(classes, rng), torch.tensor(features), torch.tensor(classes)
        # A small sample overdraws rare classes. Offsets take that up, so that the heads do not learn it.
        drawn = list(islice(rows, 4096))
        offsets = _offsets(torch.tensor(self.noiseless_logits(features))[drawn], targets[drawn])

        def losses(_step: int) -> Iterator[Tensor]:
            batch = list(islice(rows, 64))
            noise = torch.tensor(rng.gumbel(size=(len(batch), 1, HEADS)), dtype=torch.float32)
            yield F.cross_entropy(self(inputs[batch], noise)[:, 0] + offsets, targets[batch])

        train(self, losses, range(STEPS), STEPS, LEARNING_RATE, name="heads")

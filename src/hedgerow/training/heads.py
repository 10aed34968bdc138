"""Stochastic multi-expert heads (Eq. 6 to 11) on a frozen base."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from hedgerow.decision import Calibration, DecisionRule
from hedgerow.metrics import Floats
from hedgerow.runtime.routing import HEADS
from hedgerow.training.examples import Examples, stream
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
        """[heads, texts, outputs]."""
        return x @ self.weight + self.bias


def _offsets(rule: DecisionRule, logits: Floats, targets: Floats) -> Floats:
    """What to add to the logits for their mean scores to be the labels' shares of these texts."""
    offsets = np.zeros(logits.shape[1], np.float32)
    for _ in range(50):
        offsets += np.log((targets.mean(0) + 1e-6) / (rule.scores(logits + offsets).mean(0) + 1e-6))
    return offsets


class Heads(nn.Module):
    """Before training they give exactly the classifier's logits, whatever the noise."""

    def __init__(self, classifier: nn.Linear) -> None:
        super().__init__()
        classes, hidden = classifier.weight.shape
        self.calibration = Calibration()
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
        logits = F.softmax((gate[:, None] + noise) / TAU, -1) @ votes  # Eq. 11 and 9
        return logits / self.calibration.temperature + torch.tensor(self.calibration.bias)

    @torch.no_grad()
    def noiseless_logits(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """[texts, labels]."""
        return self.forward(torch.tensor(features), torch.zeros(len(features), 1, HEADS))[:, 0].numpy()

    def learn(self, rule: DecisionRule, features: NDArray[np.float32], examples: Examples, seed: int) -> None:
        """Train on the frozen base's features of these examples."""
        rng = np.random.default_rng(seed)
        rows, inputs, targets = (
            stream(examples.classes, rng),
            torch.tensor(features),
            torch.tensor(examples.targets),
        )
        # A small sample overdraws rare classes. Offsets take that up, so that the heads do not learn it.
        drawn = list(islice(rows, 4096))
        offsets = torch.tensor(
            _offsets(rule, self.noiseless_logits(features)[drawn], examples.targets[drawn])
        )

        def losses(_step: int) -> Iterator[Tensor]:
            batch = list(islice(rows, 64))
            noise = torch.tensor(rng.gumbel(size=(len(batch), 1, HEADS)), dtype=torch.float32)
            yield rule.loss(self(inputs[batch], noise)[:, 0] + offsets, targets[batch]).mean()

        train(self, losses, range(STEPS), STEPS, LEARNING_RATE, name="heads")

"""What the swarm minimises: how far a cut model strays from the dense one."""

import copy
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import torch

from hedgerow.compression.cutting import Cut
from hedgerow.compression.narrowing import narrowed
from hedgerow.compression.zeroing import Zeroing
from hedgerow.decision import DecisionRule
from hedgerow.metrics import Floats
from hedgerow.runtime.tokens import Windows, first_windows
from hedgerow.swarm.rules import Array
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Examples, infer
from hedgerow.training.objective import distillation_loss
from hedgerow.training.transformer import Model
from hedgerow.training.workers import shared_out

Choices = Cut | Zeroing


def _aligned(given: Floats, wanted: Floats) -> torch.Tensor:
    """`given`, with the shift and the one scale that bring it closest."""
    given, centre = given - given.mean(0), wanted.mean(0)
    scale = max(0.0, float((given * (wanted - centre)).sum() / (np.square(given).sum() + 1e-12)))
    return torch.from_numpy(centre + scale * given)


def lasting_loss(model: Model, rule: DecisionRule, ids: Windows, examples: Examples) -> float:
    """The distillation loss, but for a shift or a scaling of the outputs, which retraining mends at once."""
    assert examples.teacher_features is not None and examples.teacher_logits is not None
    features, logits = infer(model, ids)
    aligned = _aligned(features, examples.teacher_features), _aligned(logits, examples.teacher_logits)
    return float(distillation_loss(rule, *aligned, examples))


def harm_of_emptying(cut: Cut, data: TrainingData, examples: Examples) -> list[float]:
    """The loss of a middling cut without each sublayer in turn. Gradients misjudge so large a change."""
    ids, widths = first_windows(data.tokenizer, examples.texts), cut.widths(cut.starts[:2].mean(0))
    attention = [i for i, own in enumerate(cut.model.sublayers) if own.attends and widths[i]]

    def harm(emptied: int) -> float:
        if [emptied] == attention:
            return 1e9  # the last head must stay
        if not widths[emptied]:
            return 0.0
        rest = [width * (i != emptied) for i, width in enumerate(widths)]
        return lasting_loss(narrowed(cut.model, cut.rankings, rest), data.rule, ids, examples)

    return shared_out(
        lambda some: np.array(list(map(harm, some)), np.float32), [*range(len(widths))]
    ).tolist()


@dataclass(frozen=True)
class Fitness:
    """A particle's `lasting_loss` on some segments of the training texts."""

    choices: Choices
    rule: DecisionRule
    segments: list[tuple[Windows, Examples]]  # with their tokens

    def __call__(self, particle: Array, segments: range) -> float:
        """Summed over these segments."""
        model = self.choices.apply(particle)
        return sum(lasting_loss(model, self.rule, *self.segments[i]) for i in segments)


def fitness_on(choices: Choices, data: TrainingData, segments: list[Examples]) -> Fitness:
    """It goes to every actor, so it carries only the word vectors that its texts use."""
    ids = [first_windows(data.tokenizer, segment.texts) for segment in segments]
    places = {token: n for n, token in enumerate(sorted({0, *chain(*chain(*ids))}))}
    model = choices.model
    kept = {id(p): p for p in model.parameters()} | {
        id(model.token_embeddings): model.token_embeddings[list(places)]
    }
    slim = copy.deepcopy(model, kept)
    renumbered = [[[places[token] for token in row] for row in rows] for rows in ids]
    return Fitness(replace(choices, model=slim), data.rule, list(zip(renumbered, segments, strict=True)))

"""What the swarm minimises: how far a cut model strays from the dense one."""

import copy
from dataclasses import dataclass, replace
from itertools import chain

import torch

from hedgerow.compression.cutting import Cut
from hedgerow.compression.zeroing import Zeroing
from hedgerow.decision import DecisionRule
from hedgerow.runtime.tokens import first_windows
from hedgerow.swarm.rules import Array
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Examples, infer
from hedgerow.training.objective import distillation_loss

Choices = Cut | Zeroing


@dataclass(frozen=True)
class Fitness:
    """A particle's distillation loss on some segments of the training texts."""

    choices: Choices
    rule: DecisionRule
    segments: list[tuple[list[list[int]], Examples]]  # with their tokens

    def __call__(self, particle: Array, segments: range) -> float:
        """Summed over these segments."""
        model, total = self.choices.apply(particle), 0.0
        for ids, segment in (self.segments[i] for i in segments):
            features, logits = map(torch.from_numpy, infer(model, ids))
            total += float(distillation_loss(self.rule, features, logits, segment))
        return total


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

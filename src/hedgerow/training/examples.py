"""Labelled texts on their way into the model: sampling, batching by length and tokenising."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor

from hedgerow.data.split import strata
from hedgerow.decision import HOLDS_FROM
from hedgerow.metrics import Floats
from hedgerow.runtime.tokens import Windows, first_windows, packs, pad
from hedgerow.training.loop import mixed_precision
from hedgerow.training.transformer import Model
from hedgerow.training.workers import shared_out

BATCH = 32
SORTED_TOGETHER = 24  # batches; more saves padding, fewer keeps batches more varied
Encoder = Callable[[Windows], NDArray[np.float32]]  # from token ids to pooled states


@dataclass(frozen=True)
class Examples:
    """Texts and their labels, with the teacher's outputs once there is one."""

    texts: list[str]
    targets: NDArray[np.float32]  # [texts, labels]: 0, 1 or a share of raters
    teacher_features: NDArray[np.float32] | None = None
    teacher_logits: NDArray[np.float32] | None = None
    repeats: Floats | None = None  # of each row in an epoch; by default its class decides

    @cached_property
    def truth(self) -> NDArray[np.bool_]:
        """The labels that each text has."""
        return self.targets >= HOLDS_FROM

    @cached_property
    def classes(self) -> NDArray[np.int64]:
        """What texts are sampled and split by: each one's label, or its rarest."""
        return strata(self.truth)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: Examples) -> Examples:
        repeats = None if self.repeats is None else np.append(self.repeats, np.ones(len(other)))
        return Examples(
            self.texts + other.texts, np.concatenate([self.targets, other.targets]), repeats=repeats
        )

    def take(self, rows: NDArray[np.int64]) -> Examples:
        """These rows, in this order."""
        columns: list[Any] = [self.targets, self.teacher_features, self.teacher_logits, self.repeats]
        taken: list[Any] = [None if column is None else column[rows] for column in columns]
        return Examples([self.texts[row] for row in rows], *taken)

    def sample(self, size: int, rng: np.random.Generator) -> Examples:
        """Up to this many, at random."""
        return self.take(rng.permutation(len(self))[:size])

    def balanced(self, size: int, rng: np.random.Generator) -> Examples:
        """A sample in the mix of classes that training uses."""
        return self.take(np.fromiter(stream(self.classes, rng, self.repeats), np.int64, size))

    def at_most(self, size: int, rng: np.random.Generator) -> Examples:
        """All of them, or else a sample that thins the largest classes first."""
        if self.repeats is not None:  # thinning would change the mix that they set
            return self.sample(size, rng)
        order = rng.permutation(len(self))
        rank = np.empty(len(self), np.int64)
        for label in np.unique(self.classes):
            own = order[self.classes[order] == label]
            rank[own] = np.arange(len(own)) / np.sqrt(len(own)) * len(self)
        return self.take(np.sort(np.argsort(rank, kind="stable")[:size]))

    def taught_by(self, model: Model, tokenizer: Tokenizer, quicker: Encoder | None = None) -> Examples:
        """With this model's outputs. `quicker` may stand in for all of it but the last layer."""
        encode = quicker or (lambda ids: infer(model, ids)[0])
        features = shared_out(lambda texts: encode(first_windows(tokenizer, texts)), self.texts)
        with torch.no_grad():
            logits = model.classifier(model.token_embeddings.new_tensor(features)).cpu().numpy()
        return replace(self, teacher_features=features, teacher_logits=logits)


def class_repeats(classes: NDArray[np.int64]) -> NDArray[np.float64]:
    """A class's share goes with the square root of its size, lifting rare ones."""
    counts = np.bincount(classes)
    return np.sqrt(counts.max() / counts[classes])


def stream(
    classes: NDArray[np.int64], rng: np.random.Generator, repeats: Floats | None = None
) -> Iterator[int]:
    """Rows without end."""
    repeats = class_repeats(classes) if repeats is None else repeats
    while True:
        whole = np.floor(repeats + rng.random(len(classes))).astype(np.int64)
        yield from rng.permutation(np.repeat(np.arange(len(classes)), whole)).tolist()


def batches(examples: Examples, rng: np.random.Generator) -> Iterator[Examples]:
    """Batches without end, each of texts about equally long."""
    rows = stream(examples.classes, rng, examples.repeats)
    count = max(1, min(SORTED_TOGETHER, len(examples) // BATCH))
    while True:
        pool = sorted((next(rows) for _ in range(BATCH * count)), key=lambda r: len(examples.texts[r]))
        for batch in rng.permutation(np.reshape(pool, (count, BATCH))):
            yield examples.take(batch)


def embed(model: Model, ids: Windows) -> tuple[Tensor, Tensor]:
    """Word vectors and the mask that `Transformer.features` takes."""
    padded, mask = (torch.from_numpy(x).to(model.token_embeddings.device) for x in pad(ids))
    return model.token_embeddings[padded], mask.bool()


@torch.no_grad()
def infer(model: Model, ids: Windows, exact: bool = False) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Features and logits. `exact` ones are computed in float32 throughout."""
    groups = list(packs(ids, 1024))
    with nullcontext() if exact else mixed_precision(model.token_embeddings.device):
        parts = [model.features(*embed(model, [ids[row] for row in group])) for group in groups]
    features = torch.cat(parts).float()[torch.from_numpy(np.argsort(np.concatenate(groups)))]
    return features.cpu().numpy(), model.classifier(features).cpu().numpy()

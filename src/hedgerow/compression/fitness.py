"""What the swarm minimises: how far a cut model strays from the dense one."""

from dataclasses import dataclass

import torch
from tokenizers import Tokenizer

from hedgerow.compression.cutting import Cut
from hedgerow.compression.zeroing import Zeroing
from hedgerow.runtime.tokens import first_windows
from hedgerow.swarm.rules import Array
from hedgerow.training.examples import Examples, infer
from hedgerow.training.objective import imitation


@dataclass(frozen=True)
class Fitness:
    cut: Cut | Zeroing
    tokenizer: Tokenizer
    segments: list[Examples]

    def __call__(self, particle: Array, segments: range) -> float:
        model, total = self.cut.apply(particle), 0.0
        for segment in (self.segments[i] for i in segments):
            ids = first_windows(self.tokenizer, segment.texts)
            features, logits = map(torch.from_numpy, infer(model, ids))
            total += float(imitation(features, logits, segment))
        return total

"""What a particle means, and the smaller model that it stands for."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from hedgerow.compression.ranking import Ranking
from hedgerow.compression.zeroing import zero_by_particle
from hedgerow.swarm.rules import Array
from hedgerow.training.transformer import Sublayer, Transformer

MAX_LOG_SCALE = 3.0  # a particle can scale a sublayer's importance by up to e³ either way
KNOTS = 3


@dataclass(frozen=True)
class Cut:
    """The choices open on one rung.

    A particle is four curves over the model's depth: how much to favour attention and feed-forward
    units, and the shares of positive and of negative zeros. All zeros is the greedy solution.
    """

    model: Transformer
    rankings: list[Ranking | None]
    weights: int  # how many block weights may stay
    sparsity: float

    @property
    def dimensions(self) -> int:
        """The length of a particle."""
        return 2 * KNOTS + 4

    def _curve(self, knots: Array) -> Array:
        """A value for each sublayer. A few dozen evaluations could not search those one by one."""
        return np.interp(np.linspace(0, 1, len(self.rankings)), np.linspace(0, 1, len(knots)), knots)

    def widths(self, particle: Array) -> list[int]:
        """The most important units are kept until the weights run out, so every particle meets the rate."""
        sublayers = self.model.sublayers
        attention, feed_forward = map(self._curve, particle[: 2 * KNOTS].reshape(2, -1))
        units = [
            (
                importance * np.exp(MAX_LOG_SCALE * (attention if sublayers[i].attends else feed_forward)[i]),
                i,
                ranking.unit,
            )
            for i, ranking in enumerate(self.rankings)
            if ranking
            for importance in ranking.importance
        ]
        units.sort(reverse=True)
        # With no head at all, the pooled token could not read the text.
        head = next(n for n, (_, i, _) in enumerate(units) if sublayers[i].attends)
        widths, remaining = [0] * len(sublayers), self.weights
        for n, (_, i, unit) in enumerate([units.pop(head), *units]):
            unit = min(unit, sublayers[i].width - widths[i])
            if n == 0 or unit * sublayers[i].column_weights <= remaining:
                widths[i] += unit
                remaining -= unit * sublayers[i].column_weights
        return widths

    @torch.no_grad()
    def apply(self, particle: Array) -> Transformer:
        """A new model, narrowed, refitted and zeroed as the particle says."""
        model, widths = self.model, self.widths(particle)
        narrowed = list(map(_narrow, model.sublayers, self.rankings, widths))
        offsets = np.concatenate([self._curve(ends) for ends in particle[2 * KNOTS :].reshape(2, -1)])
        zero_by_particle([[*s.inner, s.outer] for s in narrowed], offsets, self.sparsity)
        # A copy of everything but the embedding tables, which no version changes.
        shared = {id(model.token_embeddings): model.token_embeddings, id(model.positions): model.positions}
        return copy.deepcopy(model, {**shared, id(model.chain): nn.ModuleList(narrowed)})


def _narrow(sublayer: Sublayer, ranking: Ranking | None, width: int) -> Sublayer:
    if ranking is None or width == sublayer.width:
        return copy.deepcopy(sublayer)
    order, mean, factor, projected = (
        torch.tensor(x, device=sublayer.outer.device)
        for x in (ranking.order, ranking.mean, ranking.factor[:width, :width], ranking.projected[:width])
    )
    outer = torch.linalg.solve_triangular(factor.T, projected, upper=True).T
    bias = sublayer.outer_bias + sublayer.outer @ mean[order.argsort()] - outer @ mean[:width]
    kept, norm = order[:width], copy.deepcopy(sublayer.norm)
    return Sublayer(sublayer.inner[:, kept], sublayer.inner_bias[:, kept], outer, bias, norm)

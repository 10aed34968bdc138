"""What a particle means: a width for each sublayer, within a rung's time and weights."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from hedgerow.compression.costs import Costs
from hedgerow.compression.narrowing import narrowed
from hedgerow.compression.ranking import Ranking
from hedgerow.compression.zeroing import zero_by_particle
from hedgerow.metrics import Ints
from hedgerow.swarm.rules import Array
from hedgerow.training.transformer import Transformer

KNOTS = 3
MAX_LOG_SCALE = 1.5  # a curve can scale a sublayer's share by up to this power of e, either way
BLEND, EMPTIED, CURVES, ZEROS = 0, slice(1, 3), slice(3, 3 + 2 * KNOTS), slice(3 + 2 * KNOTS, 7 + 2 * KNOTS)
UNIFORM, GREEDY = -0.5, 0.5  # in the place of BLEND


@dataclass(frozen=True)
class Cut:
    """The choices open on one rung.

    A particle says how to blend the uniform cut with the greedy one, and what share of the attention and of
    the feed-forward sublayers to empty. Four curves over the model's depth follow: how much to favour each
    kind of sublayer, and the shares of positive and of negative zeros.
    """

    model: Transformer
    rankings: list[Ranking | None]
    weights: int  # how many block weights may stay
    sparsity: float
    time: float = np.inf  # what the cut model may cost, by `Costs`
    harm: list[float] = field(default_factory=list)  # of emptying each sublayer. The least go first

    @property
    def starts(self) -> Array:
        """The uniform cut and the greedy cut. Then their blend, with few and with many sublayers emptied."""
        starts = np.zeros((4, ZEROS.stop))
        starts[:2, BLEND], starts[2, EMPTIED], starts[3, EMPTIED] = (UNIFORM, GREEDY), 0.2, 0.45
        return starts

    @cached_property
    def _columns(self) -> tuple[Ints, Ints, Ints]:
        """For each sublayer: its width, the columns in one of its units, and the weights in a column."""
        rows = zip(self.model.sublayers, self.rankings, strict=True)
        widths, units, weights = np.array(
            [(s.width, r.unit if r else 1, s.column_weights) for s, r in rows]
        ).T
        return widths, units, weights

    @cached_property
    def _costs(self) -> Costs:
        return Costs(self.model)

    @cached_property
    def _greedy(self) -> Array:
        """The share that each sublayer keeps if the most important units stay, wherever they are."""
        widths, units, weights = self._columns
        ranked = sorted(
            ((own, i) for i, ranking in enumerate(self.rankings) if ranking for own in ranking.importance),
            reverse=True,
        )
        owners = np.array([i for _, i in ranked])
        kept = owners[(units * weights)[owners].cumsum() <= self.weights]
        return np.bincount(kept, minlength=len(widths)) * units / np.maximum(widths, 1)

    def _curve(self, knots: Array) -> Array:
        """A value for each sublayer. A few hundred evaluations could not search those one by one."""
        return np.interp(np.linspace(0, 1, len(self.rankings)), np.linspace(0, 1, len(knots)), knots)

    def _shares(self, particle: Array) -> Array:
        """How much each sublayer keeps, relative to the others."""
        (widths, _, weights), attends = self._columns, self._costs.attends
        blend = (particle[BLEND] - UNIFORM) / (GREEDY - UNIFORM)
        shares = np.maximum((1 - blend) * self.weights / (widths @ weights) + blend * self._greedy, 1e-4)
        curves = map(self._curve, particle[CURVES].reshape(2, -1))
        shares *= np.exp(MAX_LOG_SCALE * np.where(attends, *curves))
        order = np.argsort(self.harm or self._greedy, kind="stable")
        for kind, emptied in zip((attends, ~attends), particle[EMPTIED], strict=True):
            live = order[(kind & (widths > 0))[order]]
            shares[live[: int(max(0, emptied) * (len(live) - 1))]] = 0
        return shares

    def widths(self, particle: Array) -> list[int]:
        """Sublayers grow in step with their shares until the time or the weights run out."""
        (widths, units, weights), shares = self._columns, self._shares(particle)
        counts = -(-widths // units) * (shares > 0)
        owners = np.repeat(np.arange(len(counts)), counts)
        due = np.concatenate([np.arange(count) + 0.5 for count in counts]) / (counts * shares)[owners]
        queue = owners[np.argsort(due, kind="stable")].tolist()
        # With no head at all, the pooled token could not read the text.
        head = queue.pop(int(self._costs.attends[queue].argmax()))
        kept, full = np.zeros_like(widths), set()
        kept[head] = units[head]
        for i in queue:
            if i not in full:
                before, kept[i] = kept[i], min(kept[i] + units[i], widths[i])
                if kept @ weights > self.weights or self._costs(kept) > self.time:
                    kept[i] = before
                    full.add(i)
        return list(map(int, kept))

    @torch.no_grad()
    def apply(self, particle: Array) -> Transformer:
        """A new model, narrowed, refitted and zeroed as the particle says."""
        model = narrowed(self.model, self.rankings, self.widths(particle))
        offsets = np.concatenate([self._curve(ends) for ends in particle[ZEROS].reshape(2, -1)])
        zero_by_particle([[*s.inner, s.outer] for s in model.sublayers], offsets, self.sparsity)
        return model

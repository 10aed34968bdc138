"""The screen's network. It has no positions and no boundary tokens, so a span scores the same anywhere."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hedgerow.runtime.screen import SILENT, SPANS, end_to_end
from hedgerow.runtime.words import Line
from hedgerow.umps.watching import DOUBTS

WIDTH = 64
LOUDEST = 6.0  # a vote's weight is between e to the minus this and e to this
DROPOUT = 0.15


class ScreenNetwork(nn.Module):
    """Each longer span is made from the two shorter ones at its ends.

    A token's vector is projected from the base's word table, which tells it about words that training never
    saw. The `frequent` tokens also get a vector of their own.
    """

    table: Tensor
    slots: Tensor
    bits: Tensor

    def __init__(self, table: Tensor, frequent: Sequence[int], alarms: int, labels: int) -> None:
        super().__init__()
        self.alarms = alarms
        centred = table - table[list(frequent)].mean(0)
        self.register_buffer("table", functional.normalize(centred, dim=1) * table.shape[1] ** 0.5)
        self.register_buffer("slots", torch.zeros(len(table), dtype=torch.int64))
        self.register_buffer("bits", (torch.arange(2**DOUBTS)[:, None] >> torch.arange(DOUBTS) & 1).float())
        self.slots[list(frequent)] = torch.arange(1, len(frequent) + 1)
        self.project = nn.Linear(table.shape[1], WIDTH)
        self.own = nn.Embedding.from_pretrained(torch.zeros(len(frequent) + 1, WIDTH), False, padding_idx=0)
        self.doubts = nn.Parameter(torch.zeros(DOUBTS, WIDTH))
        self.joins = nn.ModuleList(nn.Linear(2 * WIDTH, WIDTH) for _ in SPANS[1:])
        self.heads = nn.ModuleList(nn.Linear(WIDTH, alarms + 1 + labels) for _ in SPANS)
        for head in self.heads:
            head.get_parameter("bias").data[:alarms] = -3

    def vectors(self, ids: Tensor) -> Tensor:
        """Those of these token ids."""
        return self.project(self.table[ids]) + self.own(self.slots[ids])

    def spans(self, tokens: Tensor, room: Tensor) -> Tensor:
        """[tokens, spans, alarms + 1 + labels]: each span's alarms, and its vote's weight and logits."""
        ids, places = (tokens >> DOUBTS).unique(return_inverse=True)
        x = functional.embedding(places, self.vectors(ids))
        x = (x + self.bits[tokens & 2**DOUBTS - 1] @ self.doubts).relu()
        if self.training:  # one mask for the whole batch costs nothing
            x = x * functional.dropout(x.new_ones(WIDTH), DROPOUT)
        states = [x]
        for join, (shorter, longer) in zip(self.joins, pairwise(SPANS), strict=True):
            states.append(x := join(torch.cat([x, x.roll(shorter - longer, 0)], 1)).relu())
        outputs = torch.stack([head(x) for head, x in zip(self.heads, states, strict=True)], 1).float()
        fits = (room[:, None] >= room.new_tensor(SPANS))[..., None]
        alarms, gates, logits = outputs.split([self.alarms, 1, outputs.shape[2] - self.alarms - 1], 2)
        weights = (LOUDEST * (gates / LOUDEST).tanh()).exp() * fits
        return torch.cat([alarms.where(fits, SILENT), weights, logits], 2)

    def forward(self, texts: Sequence[Sequence[Line]], softness: float = 0.0) -> tuple[Tensor, Tensor]:
        """Each text's alarms and logits. With `softness`, spans near the highest get a gradient too."""
        tokens, room, _ = end_to_end([line for lines in texts for line in lines])
        owners = np.arange(len(texts)).repeat([sum(map(len, lines)) // tokens.itemsize for lines in texts])
        tokens_, room_, owner = (
            torch.tensor(x, device=self.table.device).long() for x in (tokens, room, owners)
        )
        outputs = self.spans(tokens_, room_)
        alarms, weights, logits = (
            outputs[..., : self.alarms],
            *outputs[..., self.alarms :].tensor_split([1], 2),
        )

        def total(x: Tensor) -> Tensor:
            return x.new_zeros(len(texts), x.shape[2]).index_add(0, owner, x.sum(1))

        peaks = alarms.new_full((len(texts), self.alarms), SILENT)
        peaks = peaks.scatter_reduce(0, owner[:, None].expand(-1, self.alarms), alarms.amax(1), "amax")
        if softness:
            shares = ((alarms - peaks[owner, None]) / softness).exp().detach()
            peaks = total(shares * alarms) / total(shares).clamp(min=1e-9)
        return peaks, total(weights * logits) / total(weights).clamp(min=1e-9)

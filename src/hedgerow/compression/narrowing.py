"""The smaller model that has given widths."""

import copy
from collections.abc import Sequence

import torch
from torch import nn

from hedgerow.compression.ranking import Ranking
from hedgerow.training.transformer import Sublayer, Transformer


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


def _skip_emptied(model: Transformer, rankings: Sequence[Ranking | None]) -> None:
    """What is left of an emptied sublayer moves into the one before it, and then costs nothing."""
    norm, earlier = model.norm, None
    for sublayer, ranking in zip(model.sublayers, rankings, strict=True):
        if sublayer.norm is None:
            continue
        if sublayer.width or ranking is None or (model.family.decoder and earlier is None):
            norm, earlier = sublayer.norm, sublayer
            continue
        if earlier and model.family.decoder:
            earlier.outer_bias.add_(sublayer.outer_bias)
        else:
            scale, shift = map(norm.weight.new_tensor, (ranking.scale, ranking.shift))
            norm.weight.mul_(scale)
            norm.bias.mul_(scale).add_(shift)
        sublayer.norm = None


@torch.no_grad()
def narrowed(model: Transformer, rankings: Sequence[Ranking | None], widths: Sequence[int]) -> Transformer:
    """Each sublayer keeps its best columns, and they are refitted to make up for the others."""
    chain = nn.ModuleList(map(_narrow, model.sublayers, rankings, widths, strict=True))
    # A copy of everything but the embedding tables, which no version changes.
    shared = {id(model.token_embeddings): model.token_embeddings, id(model.positions): model.positions}
    smaller = copy.deepcopy(model, {**shared, id(model.chain): chain})
    _skip_emptied(smaller, rankings)
    return smaller

"""Diversity training (Kariyappa and Qureshi): members' gradients should point different ways.

The gradients are taken where the members part, which is at the word vectors only if they share no layer.
"""

from itertools import combinations

import torch
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

WEIGHT = 0.5


def alignments(losses, state):
    """[pairs, texts]: the cosine between each two losses' gradients."""
    gradients = (torch.autograd.grad(loss, state, create_graph=True)[0] for loss in losses)
    directions = [F.normalize(gradient.flatten(1).float()) for gradient in gradients]
    return torch.stack([(one * other).sum(1) for one, other in combinations(directions, 2)])


def dt(ensemble, ids, classes):
    x, mask = ensemble.trunk(ids)
    with sdpa_kernel(SDPBackend.MATH):  # the fused kernels have no second derivative
        errors = [F.cross_entropy(own, classes) for own in ensemble(x, mask)]
    yield sum(errors) / len(errors) + WEIGHT * alignments(errors, x).logsumexp(0).mean()

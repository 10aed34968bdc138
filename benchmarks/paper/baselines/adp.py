"""Adaptive diversity promotion (Pang and others): members should be wrong in different ways.

With two classes there is one way to be wrong, so the volume is constant and only the entropy acts.
"""

import torch
from torch.nn import functional as F

ENTROPY, VOLUME = 2.0, 0.5


def adp(ensemble, ids, classes):
    logits = ensemble(*ensemble.trunk(ids))
    scores = torch.stack(logits).softmax(-1)
    entropy = torch.special.entr(scores.mean(0)).sum(1).mean()
    wrong = F.normalize(scores * (1 - F.one_hot(classes, scores.shape[-1])), dim=-1).transpose(0, 1).double()
    volume = (wrong @ wrong.mT + 1e-6 * torch.eye(len(logits), device=wrong.device)).logdet().mean()
    errors = sum(F.cross_entropy(own, classes) for own in logits)
    yield errors - ENTROPY * entropy - VOLUME * volume

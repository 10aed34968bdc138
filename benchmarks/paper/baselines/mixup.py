"""Mixup (Zhang, Cisse, Dauphin and Lopez-Paz), on word vectors."""

import torch
from torch.nn import functional as F

from hedgerow.training.examples import embed

MIX = torch.distributions.Beta(0.4, 0.4)


def mixup(model, ids, classes):
    vectors, mask = embed(model, ids)
    partner, share = torch.randperm(len(ids)), MIX.sample((len(ids), 1)).to(vectors.device)
    share = torch.minimum(share, 1 - share)  # the larger part is the text's own, and so is the length
    mixed = torch.lerp(vectors, vectors[partner], (share * mask[partner])[..., None])
    logits = model.classifier(model.features(mixed, mask))
    labels = F.one_hot(classes, logits.shape[1]).float()
    yield F.cross_entropy(logits, torch.lerp(labels, labels[partner], share))

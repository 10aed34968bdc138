"""Adversarial training on word vectors (Miyato, Dai and Goodfellow), without its unlabelled texts."""

from torch.nn import functional as F

from hedgerow.training.examples import embed

EPSILON = 0.5  # the length of a text's whole perturbation, in lengths of one of its word vectors


def advt(model, ids, classes):
    vectors, mask = embed(model, ids)
    vectors.retain_grad()
    yield F.cross_entropy(model.classifier(model.features(vectors, mask)), classes)
    direction = F.normalize(vectors.grad.flatten(1), eps=1e-30).view_as(vectors)
    vectors = embed(model, ids)[0]
    moved = vectors + EPSILON * vectors.detach()[mask].norm(dim=1).mean() * direction
    yield F.cross_entropy(model.classifier(model.features(moved, mask)), classes)

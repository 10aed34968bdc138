"""Magnitude pruning, by torch's own: each matrix loses the same share, its smallest weights."""

from torch.nn.utils import prune


def magnitude(model, share, _calibrate):
    for sublayer in model.sublayers:
        for name in ("inner", "outer"):
            prune.remove(prune.l1_unstructured(sublayer, name, share), name)

"""SparseGPT (Frantar and Alistarh): prune column by column, and let the later columns make up for it.

All layers' inputs are measured in one pass over the dense model, not again after each pruned layer.
"""

import torch

BLOCK, DAMPING = 128, 0.01


@torch.no_grad()
def prune(weight, gram, share):
    """In place. `weight` is [outputs, inputs], and `gram` XᵀX of its inputs."""
    damped = gram.double() + DAMPING * gram.diagonal().mean() * torch.eye(len(gram), device=gram.device)
    factor = torch.linalg.cholesky(torch.cholesky_inverse(torch.linalg.cholesky(damped)), upper=True).float()
    for start in range(0, len(gram), BLOCK):
        block, later = slice(start, start + BLOCK), slice(start + BLOCK, None)
        columns, own = weight[:, block].T.contiguous(), factor[block, block]
        cost = (columns / own.diagonal()[:, None]).square()
        dropped = cost <= cost.flatten().kthvalue(max(1, round(share * cost.numel()))).values
        errors = torch.zeros_like(columns)
        for i in range(len(columns)):
            errors[i] = columns[i] * dropped[i] / own[i, i]
            columns[i:].addr_(own[i, i:], errors[i], alpha=-1)
        weight[:, block] = (columns * ~dropped).T
        weight[:, later] -= errors.T @ factor[block, later]


def sparsegpt(model, share, calibrate):
    """`calibrate` runs the model on some training texts, with no padding."""
    grams = {}

    def watch(tap, _inputs, x):
        x = x.flatten(0, 1)
        grams[tap] = grams.get(tap, 0) + (x.T @ x).float()

    hooks = [tap.register_forward_hook(watch) for s in model.sublayers for tap in (s.entering, s.leaving)]
    calibrate(model)
    for hook in hooks:
        hook.remove()
    for sublayer in model.sublayers:
        prune(sublayer.inner.data.flatten(0, 1), grams[sublayer.entering], share)
        prune(sublayer.outer.data, grams[sublayer.leaving], share)

"""Quantisation with distillation (QuantGPT, Tao and others): a few bits a weight, and learnt clipping.

Every other method's weights could be stored in int8 too, so the share is taken off eight bits. Distillation
is the product's, not the published contrastive one. Each row has its own scale.
"""

import torch
from torch import nn

from benchmarks.paper.baselines.reweighted import reweight


class Quantised(nn.Module):
    def __init__(self, weight, bits):
        super().__init__()
        self.levels, weight = 2**bits, weight.detach()
        steps = [clip * 2 / self.levels * weight.std(-1, keepdim=True) for clip in (1.5, 2, 2.5, 3, 4, 6, 10)]
        errors = torch.stack([(self.rounded(weight, step) - weight).square().sum(-1, True) for step in steps])
        self.log_step = nn.Parameter(torch.stack(steps).gather(0, errors.argmin(0, True))[0].log())

    def rounded(self, weight, step):
        """To levels at half steps either side of zero. Gradients pass straight through the rounding."""
        x = (weight / step - 0.5).clamp(-self.levels / 2, self.levels / 2 - 1)
        return (x + (x.round() - x + 0.5).detach()) * step

    def forward(self, weight):
        return self.rounded(weight, self.log_step.exp())


def quantgpt(model, share, _calibrate):
    reweight(model, lambda weight: Quantised(weight, max(1, round(8 * (1 - share)))))

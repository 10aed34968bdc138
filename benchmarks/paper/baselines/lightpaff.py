"""Distillation alone (LightPAFF, Song and others): a student with fewer layers.

It starts from evenly spaced layers of its teacher, in place of the published distillation in pre-training.
"""

import numpy as np
from torch import nn


def lightpaff(model, share, _calibrate):
    layers = len(model.sublayers) // 2
    kept = np.linspace(0, layers - 1, max(1, round((1 - share) * layers))).round().astype(int)
    model.chain = nn.ModuleList(model.sublayers[2 * layer + part] for layer in kept for part in (0, 1))

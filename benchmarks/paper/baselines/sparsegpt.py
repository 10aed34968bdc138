"""SparseGPT (Frantar and Alistarh), at one share for every matrix. `hedgerow.compress` uses its rule too.

All layers' inputs are measured in one pass over the dense model, not again after each pruned layer.
"""

from functools import partial

from hedgerow.compression.compensating import compensated, input_grams


def sparsegpt(model, share, calibrate):
    """`calibrate` runs the model on some training texts, with no padding."""
    for view, gram in input_grams(model.matrices, partial(calibrate, model)).items():
        (weight := view.of(model.matrices)).copy_(compensated(weight, gram, share))

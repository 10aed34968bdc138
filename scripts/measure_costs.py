"""Measure the table of costs that the swarm cuts by: one sublayer's time in int8 ONNX, for each width.

Usage: python scripts/measure_costs.py > src/hedgerow/compression/costs.json

A new table changes the bundle that every seed gives, so measure it only when the exported graph changes.
"""

import json
import time

import numpy as np
import torch
from torch import nn

from hedgerow.export.exporter import embeddings_file, export, measure_ranges
from hedgerow.runtime.routing import HEADS
from hedgerow.runtime.version import Version
from hedgerow.training.heads import Heads
from hedgerow.training.transformer import Family, Sublayer, Transformer

HEAD_SIZES = {384: 32, 768: 64}  # by hidden size
COPIES, ROUNDS = 6, 25
RNG = np.random.default_rng(0)
PACK = [RNG.integers(100, size=length).tolist() for length in RNG.integers(20, 32, 24)]


def sublayer(parts, width, hidden):
    inner, outer = 0.05 * torch.randn(parts, width, hidden), 0.05 * torch.randn(hidden, width)
    return Sublayer(inner, torch.zeros(parts, width), outer, torch.zeros(hidden), nn.LayerNorm(hidden))


def version(hidden, sublayers):
    """These sublayers, and then the one head that every model needs to pool with."""
    family, tables = Family(False, "gelu", HEAD_SIZES[hidden]), torch.randn(2, 100, hidden)
    chain = [*sublayers, sublayer(3, family.head_size, hidden)]
    model = Transformer(family, *tables, nn.LayerNorm(hidden), chain, nn.Linear(hidden, 2))
    file = export(model, Heads(model.classifier), measure_ranges(model, PACK))
    return Version(file, embeddings_file(model))


def microseconds(model):
    """For a token."""
    start = time.thread_time()
    model.run(PACK, np.zeros((len(PACK), 1, HEADS), np.float32))
    return 1e6 * (time.thread_time() - start) / sum(map(len, PACK))


def costs(hidden):
    head = HEAD_SIZES[hidden]
    shapes = [(3, head * heads) for heads in (1, 2, 4, 6, 9, 12)]
    shapes += [(1, width) for width in (16, 64, hidden // 2, hidden, 2 * hidden, 4 * hidden)]
    models = [version(hidden, [sublayer(*shape, hidden) for _ in range(COPIES)]) for shape in shapes]
    models.append(version(hidden, []))
    *whole, fixed = np.median([list(map(microseconds, models)) for _ in range(ROUNDS)], 0)
    table = {"fixed": round(fixed, 2), "attention": {}, "feed-forward": {}}
    for (parts, width), own in zip(shapes, whole, strict=True):
        table["attention" if parts == 3 else "feed-forward"][width] = round((own - fixed) / COPIES, 2)
    return table


if __name__ == "__main__":
    print(json.dumps({hidden: costs(hidden) for hidden in HEAD_SIZES}, indent=1))

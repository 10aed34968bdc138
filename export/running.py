"""Running an exported model that is not in a bundle."""

from collections.abc import Callable, Sequence

import numpy as np

from hedgerow.export.exporter import embeddings_file, export, measure_ranges
from hedgerow.metrics import Floats
from hedgerow.runtime.routing import HEADS
from hedgerow.runtime.tokens import first_windows, tokenize
from hedgerow.runtime.version import Version
from hedgerow.training.data import TrainingData
from hedgerow.training.heads import Heads
from hedgerow.training.judging import flat, pooled
from hedgerow.training.transformer import Model, Transformer

CALIBRATION_TEXTS = 128


def in_onnx_runtime(model: Model, data: TrainingData) -> Callable[[Sequence[str]], Floats]:
    """From texts to logits, with the versions' own graph, kernels and streams, but no UMPS and no routing."""
    held = data.validation.texts
    ids = first_windows(data.tokenizer, held[:: max(1, len(held) // CALIBRATION_TEXTS)])
    ranges = measure_ranges(model, ids) if isinstance(model, Transformer) else {}
    version = Version(export(model, Heads(model.classifier), ranges), embeddings_file(model))

    def logits(texts: Sequence[str]) -> Floats:
        ids = flat(windows := tokenize(data.tokenizer, texts))
        return pooled(
            data.rule, version.logits(ids, np.zeros((len(ids), 1, HEADS), np.float32))[:, 0], windows
        )

    return logits

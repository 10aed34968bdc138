"""Running an exported model that is not in a bundle."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx

from hedgerow.export.exporter import embeddings_file, export, measure_ranges
from hedgerow.metrics import Floats
from hedgerow.runtime.bundle import EMBEDDINGS
from hedgerow.runtime.routing import HEADS
from hedgerow.runtime.tokens import first_windows, tokenize
from hedgerow.runtime.version import Version
from hedgerow.training.data import TrainingData
from hedgerow.training.heads import Heads
from hedgerow.training.transformer import Model, Transformer

CALIBRATION_TEXTS = 128


def as_version(model: Model, file: bytes) -> Version:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, EMBEDDINGS).write_bytes(embeddings_file(model))
        (path := Path(folder, "model.onnx")).write_bytes(file)
        onnx.checker.check_model(path)
        return Version(path)


def in_onnx_runtime(model: Model, task: TrainingData) -> Callable[[Sequence[str]], Floats]:
    """From texts to logits, with the versions' own graph, kernels and streams, but no UMPS and no routing."""
    held = task.validation.texts
    ids = first_windows(task.tokenizer, held[:: max(1, len(held) // CALIBRATION_TEXTS)])
    ranges = measure_ranges(model, ids) if isinstance(model, Transformer) else {}
    version = as_version(model, export(model, Heads(model.classifier), ranges))

    def logits(texts: Sequence[str]) -> Floats:
        quiet = np.zeros((len(texts), 1, HEADS), np.float32)
        return version.logits(tokenize(task.tokenizer, texts), quiet, task.flagged)[:, 0]

    return logits

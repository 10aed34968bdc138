"""Export, and prove on validation texts that the file still is the model."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from hedgerow.errors import UserError, first_line
from hedgerow.export.exporter import export, measure_ranges
from hedgerow.export.running import as_version
from hedgerow.metrics import Floats, softmax
from hedgerow.runtime.routing import gumbel_noise
from hedgerow.runtime.tokens import Windows
from hedgerow.training.heads import Heads
from hedgerow.training.transformer import Model, Transformer

MOST_DRIFT = 0.03  # the mean, over texts, of the largest change in a score
MOST_UPSETS = 0.01  # the share of texts where a score moves by over 0.25
DRAWS = 4


@dataclass(frozen=True)
class Exported:
    file: bytes
    precision: str
    logits: Floats  # [texts, 1 + draws, classes]
    drift: float
    seconds: float  # of one core, for each text


def check_exportable(model: Model) -> None:
    """Before any training is spent on a model that torch cannot trace."""
    try:
        if not isinstance(model, Transformer):
            export(model, Heads(model.classifier), {})
    except torch.onnx.OnnxExporterError as error:
        raise UserError(
            f"torch cannot export this base to ONNX ({first_line(error.__cause__ or error)}): "
            "choose another --base."
        ) from error


def checked_export(
    model: Model,
    heads: Heads,
    calibration: Sequence[Sequence[int]],
    texts: Sequence[Windows],
    expected: Floats,
    flagged: Sequence[int],
) -> Exported | None:
    """In int8 if that keeps the `expected` logits, else with float products, else not at all."""
    noise = gumbel_noise(len(texts), np.random.default_rng(0), DRAWS)
    int8 = {"int8": measure_ranges(model, calibration)} if isinstance(model, Transformer) else {}
    for precision, ranges in {**int8, "float": {}}.items():
        file = export(model, heads, ranges)
        version, start = as_version(model, file), time.process_time()
        logits = version.logits(texts, noise, flagged)
        seconds = (time.process_time() - start) / len(texts)
        moved = np.abs(softmax(logits[:, 0]) - softmax(expected)).max(1)
        if moved.mean() <= MOST_DRIFT and (moved > 0.25).mean() <= MOST_UPSETS:
            return Exported(file, precision, logits, float(moved.mean()), seconds)
    return None

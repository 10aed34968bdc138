"""Running an exported model that is not in a bundle."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hedgerow.export.exporter import embeddings_file, export, export_encoder, measure_ranges
from hedgerow.metrics import Floats
from hedgerow.runtime.routing import HEADS
from hedgerow.runtime.tokens import Windows, first_windows, tokenize
from hedgerow.runtime.version import Version
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Encoder, infer
from hedgerow.training.heads import Heads
from hedgerow.training.judging import flat, pooled
from hedgerow.training.transformer import Model, Transformer

Logits = Callable[[Windows], NDArray[np.float32]]
CALIBRATION_TEXTS = 128
MOST_STATE_ERROR = 0.02  # squared and relative, as in the distillation loss


def calibration_windows(data: TrainingData) -> Windows:
    """Those that set the range of each int8 product."""
    held = data.validation.texts
    return first_windows(data.tokenizer, held[:: max(1, len(held) // CALIBRATION_TEXTS)])


def _noiseless(version: Version, ids: Windows) -> NDArray[np.float32]:
    return version.logits(ids, np.zeros((len(ids), 1, HEADS), np.float32))[:, 0].astype(np.float32)


def int8_encoder(model: Model, data: TrainingData) -> Encoder | None:
    """The model's pooled states, several times as fast as torch's on a CPU, unless rounding spoils them."""
    return _int8_encoder(model, calibration_windows(data))


def _int8_encoder(model: Model, ids: Windows) -> Encoder | None:
    if not isinstance(model, Transformer) or model.token_embeddings.is_cuda:
        return None
    version = Version(export_encoder(model, measure_ranges(model, ids)), embeddings_file(model))
    exact = infer(model, ids[::4], exact=True)[0]
    error = np.square(_noiseless(version, ids[::4]) - exact).sum() / np.square(exact).sum()
    return partial(_noiseless, version) if error <= MOST_STATE_ERROR else None


def int8_logits(model: Model, like: Windows) -> Logits:
    """From windows `like` these to the model's logits, in int8 unless rounding spoils them."""
    encode = _int8_encoder(model, like) or (lambda ids: infer(model, ids)[0])
    weight, bias = (own.detach().cpu().numpy() for own in model.classifier.parameters())
    return lambda ids: encode(ids) @ weight.T + bias


def in_onnx_runtime(model: Model, data: TrainingData) -> Callable[[Sequence[str]], Floats]:
    """From texts to logits, with the versions' own graph, kernels and streams, but no UMPS and no routing."""
    ranges = measure_ranges(model, calibration_windows(data)) if isinstance(model, Transformer) else {}
    version = Version(export(model, Heads(model.classifier), ranges), embeddings_file(model))

    def logits(texts: Sequence[str]) -> Floats:
        windows = tokenize(data.tokenizer, texts)
        return pooled(data.rule, _noiseless(version, flat(windows)), windows)

    return logits

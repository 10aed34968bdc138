"""Export, and prove on validation texts that the file still is the model."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from hedgerow.config import require
from hedgerow.decision import DecisionRule
from hedgerow.errors import UserError, first_line
from hedgerow.export.exporter import embeddings_file, export, measure_ranges
from hedgerow.metrics import Floats
from hedgerow.runtime.routing import gumbel_noise
from hedgerow.runtime.tokens import Windows
from hedgerow.runtime.version import Version
from hedgerow.training.examples import infer
from hedgerow.training.heads import Heads
from hedgerow.training.judging import flat
from hedgerow.training.transformer import Model, Transformer

MOST_DRIFT = 0.03  # the mean, over texts, of the largest change in a score
MOST_UPSETS = 0.01  # the share of texts where a score moves by over 0.25
DRAWS = 4


@dataclass(frozen=True)
class Exported:
    """An ONNX file, and what it did on the texts that it was checked on."""

    file: bytes
    precision: str
    logits: Floats  # [texts, 1 + draws, classes]
    drift: float
    seconds: float  # of one core, for each text


def check_exportable(model: Model) -> None:
    """Refuse a base that we could not run faithfully, before any training is spent on it."""
    if isinstance(model, Transformer):
        return
    short, long = [5, 6, 7], [5, 6, 7, 8, 9, 10]
    alone, beside = (infer(model, ids, exact=True)[0][0] for ids in ([short], [short, long]))
    require(
        np.allclose(alone, beside, atol=1e-3 * np.abs(alone).max()),
        "this base reads a text differently when it is padded on the right, as XLNet does: "
        "choose another --base.",
    )
    try:
        export(model, Heads(model.classifier), {})
    except torch.onnx.OnnxExporterError as error:
        raise UserError(
            f"torch cannot export this base to ONNX ({first_line(error.__cause__ or error)}): "
            "choose another --base."
        ) from error


def _logits(version: Version, rule: DecisionRule, texts: Sequence[Windows]) -> Floats:
    counts = list(map(len, texts))
    noise = gumbel_noise(len(texts), np.random.default_rng(0), DRAWS).repeat(counts, 0)
    return rule.pool(version.logits(flat(texts), noise), counts)


def checked_export(
    model: Model,
    heads: Heads,
    rule: DecisionRule,
    ranged_on: Windows,
    texts: Sequence[Windows],
    targets: Floats,
    expected: Floats,
    checked: slice = slice(None),
) -> Exported | None:
    """In int8 if that keeps the logits `expected` of the `checked` texts, else in float, else not at all.

    The heads come with no calibration. The file has the one that fits the `targets` of the first texts.
    """
    int8 = {"int8": measure_ranges(model, ranged_on)} if isinstance(model, Transformer) else {}
    for precision, ranges in {**int8, "float": {}}.items():
        version, start = Version(export(model, heads, ranges), embeddings_file(model)), time.process_time()
        # Most probes are shorter than real texts, so only the first are timed.
        logits = _logits(version, rule, texts[: len(targets)])
        seconds = (time.process_time() - start) / len(targets)
        if probes := texts[len(targets) :]:
            logits = np.concatenate([logits, _logits(version, rule, probes)])
        calibration = rule.calibration(logits[: len(targets), 0], targets)
        got, wanted = (rule.scores(calibration(own)) for own in (logits[checked, 0], expected))
        moved = np.abs(got - wanted).max(1)
        if moved.mean() <= MOST_DRIFT and (moved > 0.25).mean() <= MOST_UPSETS:
            heads.calibration = calibration
            file = export(model, heads, ranges)
            return Exported(file, precision, calibration(logits), float(moved.mean()), seconds)
    return None

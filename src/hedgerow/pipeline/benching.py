"""`hedgerow bench`: a bundle beside the dense model that it was cut from."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hedgerow.cluster.workspace import work_folder
from hedgerow.config import DataConfig, require
from hedgerow.data.labelled import read_labelled
from hedgerow.export.running import in_onnx_runtime
from hedgerow.metrics import Floats
from hedgerow.pipeline.origin import find_origin
from hedgerow.pipeline.preparing import raw_examples
from hedgerow.progress import say
from hedgerow.runtime.benchmark import FEWEST_TEXTS, Contender, benchmark
from hedgerow.runtime.bundle import Bundle
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.version import cores
from hedgerow.training.judging import whole_text_logits
from hedgerow.training.teacher import Teacher

MOST_TEXTS = 2500


def as_served(classifier: Classifier) -> Contender:
    """The whole pipeline."""
    return lambda texts: classifier.verdicts(texts).holds


def verdicts_of(teacher: Teacher, logits: Callable[[list[str]], Floats]) -> Contender:
    """The dense model, in whatever runtime gives these logits."""
    calibration = teacher.check(0).calibration
    return lambda texts: teacher.data.rule.verdict(calibration(logits(texts)))


def bench(bundle: Bundle, data: str, columns: DataConfig) -> dict[str, Any]:
    """What `hedgerow bench --json` prints."""
    multi_label = bundle.manifest.multi_label
    rows = read_labelled(data, columns, bundle.labels if multi_label else ())
    examples = raw_examples(data, rows, bundle.labels, multi_label, "the bundle")
    distinct = np.array(list({text: row for row, text in enumerate(examples.texts)}.values()))
    require(len(distinct) >= FEWEST_TEXTS, f"{data} needs at least {FEWEST_TEXTS} different texts to time.")
    examples = examples.take(distinct).sample(MOST_TEXTS, np.random.default_rng(0))
    contenders = {"bundle": as_served(Classifier(bundle).loaded())}
    if origin := find_origin(bundle):
        teacher = origin.teacher
        contenders["dense, ONNX Runtime"] = verdicts_of(teacher, in_onnx_runtime(teacher.model, teacher.data))
        contenders["dense, torch"] = verdicts_of(
            teacher, partial(whole_text_logits, teacher.model, teacher.data)
        )
    else:
        say(f"The bundle runs alone: its dense model was in the work folder, {work_folder(bundle.path)}.")
    return {
        "texts": len(examples),
        "cores": cores(),
        "models": benchmark(contenders, examples.texts, examples.truth),
    }

"""`hedgerow bench`: a bundle beside the dense model that it was cut from."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hedgerow.cluster.workspace import work_folder
from hedgerow.config import DataConfig, require
from hedgerow.data.labelled import classes_of, read_labelled
from hedgerow.export.exporter import embeddings_file, export, measure_reaches
from hedgerow.metrics import Ints
from hedgerow.pipeline.packaging import find_origin
from hedgerow.progress import say
from hedgerow.runtime.bundle import EMBEDDINGS, Bundle
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.race import FEWEST_TEXTS, Contender, race
from hedgerow.runtime.routing import HEADS
from hedgerow.runtime.tokens import first_windows, tokenize
from hedgerow.runtime.version import Version, cores
from hedgerow.training.dense import Dense
from hedgerow.training.heads import Heads
from hedgerow.training.judging import whole_text_logits
from hedgerow.training.transformer import Transformer
from hedgerow.umps.characters import valid_unicode

MOST_TEXTS, CALIBRATION_TEXTS = 2500, 128


def as_served(classifier: Classifier) -> Contender:
    return lambda texts: [classifier.labels.index(p.label) for p in classifier.predict(texts)]


def in_onnx_runtime(dense: Dense) -> Callable[[list[str]], Ints]:
    """The dense model with the versions' own graph, kernels and streams, but no UMPS and no routing."""
    model, task = dense.model, dense.task
    ids = first_windows(
        task.tokenizer, task.validation.texts[:: max(1, len(task.validation) // CALIBRATION_TEXTS)]
    )
    reaches = measure_reaches(model, ids) if isinstance(model, Transformer) else {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, EMBEDDINGS).write_bytes(embeddings_file(model))
        (path := Path(folder, "dense.onnx")).write_bytes(export(model, Heads(model.classifier), reaches))
        version = Version(path)

    def predict(texts: list[str]) -> Ints:
        quiet = np.zeros((len(texts), 1, HEADS), np.float32)
        return version.logits(tokenize(task.tokenizer, texts), quiet, task.flagged)[:, 0].argmax(1)

    return predict


def bench(bundle: Bundle, data: str, columns: DataConfig) -> dict[str, Any]:
    labelled = read_labelled(data, columns)
    truth = classes_of(labelled.labels, bundle.labels, f"{data} has a label that the bundle lacks:")
    distinct = {valid_unicode(text): row for row, text in enumerate(labelled.texts)}
    require(len(distinct) >= FEWEST_TEXTS, f"{data} needs at least {FEWEST_TEXTS} different texts to time.")
    texts = list(distinct)
    texts = [texts[n] for n in np.random.default_rng(0).permutation(len(texts))[:MOST_TEXTS]]
    contenders = {"bundle": as_served(Classifier(bundle).loaded())}
    if origin := find_origin(bundle):
        dense = origin.dense
        contenders["dense, ONNX Runtime"] = in_onnx_runtime(dense)
        contenders["dense, torch"] = lambda some: whole_text_logits(dense.model, dense.task, some).argmax(1)
    else:
        say(f"The bundle runs alone: its dense model was in the work folder, {work_folder(bundle.path)}.")
    models = race(contenders, texts, truth[[distinct[text] for text in texts]])
    return {"texts": len(texts), "cores": cores(), "models": models}

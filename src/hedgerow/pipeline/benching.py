"""`hedgerow bench`: a bundle beside the dense model that it was cut from."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hedgerow.cluster.workspace import work_folder
from hedgerow.config import DataConfig, require
from hedgerow.data.labelled import classes_of, read_labelled
from hedgerow.export.running import in_onnx_runtime
from hedgerow.metrics import Floats
from hedgerow.pipeline.origin import find_origin
from hedgerow.progress import say
from hedgerow.runtime.benchmark import FEWEST_TEXTS, Contender, benchmark
from hedgerow.runtime.bundle import Bundle
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.version import cores
from hedgerow.training.judging import whole_text_logits
from hedgerow.umps.characters import valid_unicode

MOST_TEXTS = 2500


def as_served(classifier: Classifier) -> Contender:
    return lambda texts: [classifier.labels.index(p.label) for p in classifier.predict(texts)]


def verdicts_of(logits: Callable[[list[str]], Floats]) -> Contender:
    return lambda texts: logits(texts).argmax(1)


def bench(bundle: Bundle, data: str, columns: DataConfig) -> dict[str, Any]:
    labelled = read_labelled(data, columns)
    truth = classes_of(labelled.labels, bundle.labels, f"{data} has a label that the bundle lacks:")
    distinct = {valid_unicode(text): row for row, text in enumerate(labelled.texts)}
    require(len(distinct) >= FEWEST_TEXTS, f"{data} needs at least {FEWEST_TEXTS} different texts to time.")
    texts = list(distinct)
    texts = [texts[n] for n in np.random.default_rng(0).permutation(len(texts))[:MOST_TEXTS]]
    contenders = {"bundle": as_served(Classifier(bundle).loaded())}
    if origin := find_origin(bundle):
        model, task = origin.dense.model, origin.dense.task
        contenders["dense, ONNX Runtime"] = verdicts_of(in_onnx_runtime(model, task))
        contenders["dense, torch"] = verdicts_of(partial(whole_text_logits, model, task))
    else:
        say(f"The bundle runs alone: its dense model was in the work folder, {work_folder(bundle.path)}.")
    models = benchmark(contenders, texts, truth[[distinct[text] for text in texts]])
    return {"texts": len(texts), "cores": cores(), "models": models}

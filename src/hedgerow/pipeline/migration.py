"""Reading the pickled work folder of a format 1 bundle. None of hedgerow's own classes in it need exist."""

import pickle
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from torch import nn

from hedgerow.config import BuildConfig, CompressionConfig, DataConfig
from hedgerow.pipeline.budget import TrainingBudget
from hedgerow.pipeline.corpus import Corpus
from hedgerow.runtime.bundle import Bundle
from hedgerow.training.architecture import model_from
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Examples
from hedgerow.training.teacher import Teacher
from hedgerow.training.transformer import Model


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if not module.startswith("hedgerow."):
            return super().find_class(module, name)
        return nn.Module if name in ("Transformer", "Sublayer", "Opaque") else SimpleNamespace


def _model(old: Any) -> Model:
    if hasattr(old, "source"):
        architecture = {"transformers": old.source.config.to_dict()}
    else:
        architecture = {"family": vars(old.family), "eps": old.norm.eps, "pooler": old.pooler_activation}
    weights = old.state_dict()
    weights["token_embeddings"] = weights.pop("words")
    return model_from(architecture, weights)


def _examples(old: Any, labels: int) -> Examples:
    targets = np.eye(labels, dtype=np.float32)[old.classes]
    return Examples(old.texts, targets, old.teacher_features, old.teacher_logits, old.repeats)


def _corpus(train: Examples, validation: Examples) -> Corpus:
    """Format 1's cleaned texts stand for the raw ones. The rows of an update are there many times."""
    rows, updates = np.arange(len(train)), np.zeros(len(train), np.int64)
    if train.repeats is not None:
        copies, rows = (
            Counter(train.texts),
            np.sort(np.unique(np.array(train.texts, object), return_index=True)[1]),
        )
        updates = np.array([copies[train.texts[row]] > 1 for row in rows], np.int64)
    return Corpus(Examples([train.texts[row] for row in rows], train.targets[rows]), validation, updates)


def read_format_1(path: Path, bundle: Bundle) -> dict[str, Any]:
    """The fields of an `Origin`. The folder itself is left as it is."""
    with path.open("rb") as file:
        old = _Unpickler(file).load()
    task, config, labels = old.dense.task, vars(old.config), len(bundle.labels)
    data = TrainingData(
        _examples(task.train, labels),
        _examples(task.validation, labels),
        bundle.tokenizer(),
        bundle.labels,
        bundle.manifest.rule,
        bundle.manifest.vocabulary,
        task.seed,
        task.adversarial,
        spliced=task.spliced and _examples(task.spliced, labels),
    )
    compression = CompressionConfig(old.config.compression.rates, old.config.compression.max_drop)
    return {
        "config": BuildConfig(
            **config | {"data": DataConfig(**vars(config["data"])), "compression": compression}
        ),
        "budget": TrainingBudget(old.budget.effort),
        "corpus": _corpus(data.train, data.validation),
        "teacher": Teacher(_model(old.dense.model), data, old.dense.logits, old.dense.attacked),
        "versions": [_model(rung.model) for rung in old.versions],
    }

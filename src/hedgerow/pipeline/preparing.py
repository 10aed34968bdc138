"""From the user's file and base model to a task, with every mistake caught before Ray starts."""

from collections import Counter

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import nn

from hedgerow.config import BuildConfig, require
from hedgerow.data.labelled import Labelled, classes_of, label_key, read_labelled
from hedgerow.data.split import validation_split
from hedgerow.data.table import Source
from hedgerow.export.parity import check_exportable
from hedgerow.progress import say
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Examples
from hedgerow.training.families import Base, load_base
from hedgerow.training.transformer import Model, Transformer
from hedgerow.umps.characters import valid_unicode
from hedgerow.umps.cleaner import Umps, vocabulary

FEWEST_ROWS, SMALLEST_WINDOW, LARGEST_WINDOW = 20, 64, 512


def _check(source: Source, data: Labelled) -> None:
    counts, distinct = Counter(data.labels), len(set(data.texts))
    require(
        len(counts) > 1,
        f'every row of {source} has the label "{data.labels[0]}": a classifier needs two or more.',
    )
    require(
        distinct >= FEWEST_ROWS,
        f"{source} has only {distinct} different texts: a build needs at least {FEWEST_ROWS}.",
    )
    lone = [label for label, count in counts.items() if count < 2]
    require(
        not lone,
        f'only one row of {source} has the label "{lone and lone[0]}": each label needs at least two.',
    )


def _labels(base: Base, data: Labelled) -> tuple[str, ...]:
    """A classifier that already has the file's labels keeps their names and its last layer."""
    if sorted(map(label_key, base.labels)) == sorted(map(label_key, data.names)):
        return base.labels
    if base.labels:
        say(
            f"The base's labels ({', '.join(base.labels)}) are not the file's, so its last layer "
            "starts afresh."
        )
    base.model.classifier = nn.Linear(base.model.classifier.in_features, len(data.names))
    decoder = isinstance(base.model, Transformer) and base.model.family.decoder  # GPT-2 has huge features
    nn.init.normal_(base.model.classifier.weight, std=0.002 if decoder else 0.02)
    nn.init.zeros_(base.model.classifier.bias)
    return data.names


def _set_window(tokenizer: Tokenizer, texts: list[str], limit: int) -> int:
    """Wide enough for 99% of the training texts: a model reads best at the lengths that it learnt on."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    lengths = [
        len(encoding) for encoding in tokenizer.encode_batch_fast(texts[:: max(1, len(texts) // 5000)])
    ]
    window = min(max(SMALLEST_WINDOW, int(np.quantile(lengths, 0.99))), LARGEST_WINDOW, limit)
    tokenizer.enable_truncation(window, stride=window // 6)
    return window


def prepare(source: Source, config: BuildConfig) -> tuple[Model, TrainingData, bool]:
    """The base, the task, and whether the base already knows the task's labels."""
    data = read_labelled(source, config.data)
    _check(source, data)
    flagged = set(classes_of(config.data.flag, data.names, f"--flag names a label that {source} lacks:"))
    require(len(flagged) < len(data.names), "--flag names every label: leave out the harmless one.")
    held = read_labelled(config.data.validation, config.data) if config.data.validation else Labelled([], [])
    classes_of(held.labels, data.names, f"{config.data.validation} has a label that {source} lacks:")

    torch.manual_seed(config.seed)
    base = load_base(config.base)
    labels = _labels(base, data)
    require(
        labels is base.labels or not config.hot_fix,
        f"--hot-fix needs a --base that is already a classifier of {', '.join(data.names)}.",
    )
    check_exportable(base.model)
    protected = () if config.plain else tuple(vocabulary(data.texts))
    texts = data.texts + held.texts
    cleaned = list(map(Umps(protected), texts))
    everything = Examples(
        list(map(valid_unicode, texts)) if config.plain else cleaned,
        classes_of(data.labels + held.labels, labels, ""),
    )
    train, validation = validation_split(cleaned, everything.classes, config.seed, given=len(held.texts))
    lost = sorted(set(range(len(labels))) - set(everything.classes[train]))
    require(
        not lost,
        f'every text labelled "{lost and labels[lost[0]]}" is also among the validation texts: add others.',
    )
    require(len(validation) > 1, f"{source} has too few different texts to set any aside for validation.")
    window = _set_window(base.tokenizer, everything.texts, base.longest)
    if isinstance(base.model, Transformer):
        base.model.positions = base.model.positions[:window].clone()
    flags = tuple(sorted(set(map(int, classes_of(config.data.flag, labels, "")))))
    task = TrainingData(
        everything.take(train),
        everything.take(validation),
        base.tokenizer,
        labels,
        flags,
        protected,
        config.seed,
        adversarial=not config.plain,
    )
    return base.model, task, labels is base.labels

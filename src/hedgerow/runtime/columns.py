"""A batch's verdicts as columns, for `hedgerow predict` here and on a cluster."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.runtime.classifier import Classifier

Columns = dict[str, NDArray[Any]]


def verdict_columns(classifier: Classifier, texts: list[str], seed: int, explained: bool) -> Columns:
    """`holds` and `scores`, with a row for each text. If `explained`, its `spans` too, as JSON."""
    if not explained:
        verdicts = classifier.verdicts(texts, seed)
        return {"holds": verdicts.holds, "scores": verdicts.scores}
    parts, spans = zip(*classifier.explained(texts, seed), strict=True)
    return {
        "holds": np.concatenate([part.holds for part in parts]),
        "scores": np.concatenate([part.scores for part in parts]),
        "spans": np.array([json.dumps(list(map(asdict, own))) for part in spans for own in part], object),
    }

"""Confident disagreements with a file's labels. Either the target is wrong there, or the label is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hedgerow.data.rows import Table
from hedgerow.data.writing import with_columns
from hedgerow.evaluation.judged import Judged
from hedgerow.metrics import Bools, Floats, Ints
from hedgerow.umps.characters import valid_unicode

CONFIDENT = 0.8


def confident_mistakes(judged: Judged) -> tuple[Ints, Floats]:
    """Their rows, most confident first, with the target's chance that the file's label is wrong."""
    wrong = judged.holds != judged.truth
    against = np.where(judged.truth, 1 - judged.scores, judged.scores * judged.rule.multi_label)
    confidence = (against * wrong).max(1)
    rows = np.argsort(-confidence, kind="stable")[: np.sum(confidence >= CONFIDENT)]
    return rows, confidence[rows]


def listed_mistakes(judged: Judged, texts: Sequence[str], rows: Ints) -> list[dict[str, Any]]:
    """For a report. `rows` are the texts' places in the file."""
    return [
        {
            "row": int(rows[n]) + 1,
            "text": texts[n],
            "label": judged.named(judged.truth[n]),
            "prediction": judged.named(judged.holds[n]),
            "confidence": round(confidence, 4),
        }
        for n, confidence in zip(*(own.tolist() for own in confident_mistakes(judged)), strict=True)
    ]


def mistakes_table(listed: Sequence[dict[str, Any]], labels: Sequence[str], marks: Bools | None) -> Table:
    """As `build --from` reads it. Where a text can have several labels, each has a column of `marks`."""
    columns = {key: [one[key] for one in listed] for key in ("label", "prediction", "confidence", "row")}
    table = Table({"text": [valid_unicode(one["text"]) for one in listed]})
    if marks is not None:
        del columns["label"]
        table = with_columns(table, dict(zip(labels, marks.T.astype(np.int64), strict=True)))
    return with_columns(table, columns)

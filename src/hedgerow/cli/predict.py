"""`hedgerow predict`."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa

from hedgerow.config import require_seed
from hedgerow.data.columns import texts_in_batches
from hedgerow.data.writing import with_columns, write_tables
from hedgerow.progress import track
from hedgerow.runtime.classifier import load


def run(
    bundle: str,
    file: str,
    text_column: str | None,
    encoding: str | None,
    out: Path | None,
    json: bool,
    seed: int,
) -> None:
    """Write each row of the file with its prediction and its scores."""
    require_seed(seed)
    classifier = load(bundle)
    labels = classifier.labels

    def tables() -> Iterator[pa.Table]:
        batches = texts_in_batches(file, text_column, encoding)
        for table, texts in track(batches, None, "rows", lambda batch: len(batch[1])):
            verdicts = classifier.verdicts(texts, seed)
            if classifier.bundle.manifest.multi_label:
                lists = [list(compress(labels, row)) for row in verdicts.holds.tolist()]
                prediction = pa.array(lists, pa.list_(pa.string()))
            else:
                prediction = np.take(labels, verdicts.holds.argmax(1))
            scores = verdicts.scores.astype(float).round(6).T
            new = {f"score_{label}": column for label, column in zip(labels, scores, strict=True)}
            yield with_columns(table, {"prediction": prediction, **new})

    write_tables(tables(), out, json, source=file)

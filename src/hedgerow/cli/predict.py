import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from hedgerow.config import require_seed
from hedgerow.data.columns import texts_in_batches
from hedgerow.data.writing import with_columns, write_tables
from hedgerow.progress import track
from hedgerow.runtime.classifier import load


def run(bundle: str, file: str, text_column: str | None, out: Path | None, json: bool, seed: int) -> None:
    require_seed(seed)
    if file == "-":  # pyarrow would spend 0.3 s importing pandas, and does without it if that fails
        sys.modules["pandas.compat"] = None  # type: ignore[assignment]
    classifier, rng = load(bundle), np.random.default_rng(seed)

    def tables() -> Iterator[pa.Table]:
        for table, texts in track(
            texts_in_batches(file, text_column), None, "rows", lambda batch: len(batch[1])
        ):
            verdicts = classifier.verdicts(texts, rng)
            scores = verdicts.scores.astype(float).round(6).T
            new = {f"score_{label}": column for label, column in zip(classifier.labels, scores, strict=True)}
            yield with_columns(table, {"prediction": np.take(classifier.labels, verdicts.classes), **new})

    write_tables(tables(), out, json, source=file)

"""`hedgerow predict`."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import compress
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from hedgerow.config import require_seed
from hedgerow.data.archive import find_archive
from hedgerow.data.columns import texts_in_batches
from hedgerow.data.writing import with_columns, write_tables
from hedgerow.metrics import Bools, Floats
from hedgerow.progress import track
from hedgerow.runtime.bundle import Bundle, open_bundle
from hedgerow.runtime.classifier import Classifier

T = TypeVar("T")


def _label_here(
    bundle: Bundle, batches: Iterable[tuple[T, list[str]]], seed: int
) -> Iterator[tuple[T, Bools, Floats]]:
    classifier = Classifier(bundle)
    for item, texts in batches:
        verdicts = classifier.verdicts(texts, seed)
        yield item, verdicts.holds, verdicts.scores


def _with_verdicts(bundle: Bundle, table: pa.Table, holds: Bools, scores: Floats) -> pa.Table:
    labels = bundle.labels
    if bundle.manifest.multi_label:
        prediction: object = [list(compress(labels, row)) for row in holds.tolist()]
    else:
        prediction = np.take(labels, holds.argmax(1))
    columns = zip(labels, scores.astype(float).round(6).T, strict=True)
    return with_columns(
        table, {"prediction": prediction, **{f"score_{label}": own for label, own in columns}}
    )


def run(
    bundle: str,
    file: str,
    text_column: str | None,
    encoding: str | None,
    out: Path | None,
    json: bool,
    seed: int,
    address: str | None,
) -> None:
    """Write each row of a file, a folder or a glob with its prediction and its scores."""
    require_seed(seed)
    opened, archive = open_bundle(bundle), find_archive(file)
    if archive:
        batches = archive.batches(text_column, encoding)
    else:
        batches = (
            ((Path(file), table), texts) for table, texts in texts_in_batches(file, text_column, encoding)
        )

    def tables(stack: ExitStack) -> Iterator[tuple[Path, pa.Table]]:
        answers = _label_here(opened, batches, seed)
        if address:
            from hedgerow.cluster.labelling import label_on_cluster  # these import Ray
            from hedgerow.cluster.session import session

            stack.enter_context(session(address, logs=False))
            answers = stack.enter_context(closing(label_on_cluster(opened, batches, seed)))
        for (name, table), holds, scores in track(answers, None, "rows", lambda answer: len(answer[1])):
            yield name, _with_verdicts(opened, table, holds, scores)

    with ExitStack() as stack:
        if archive:
            archive.write(tables(stack), out, json)
        else:
            write_tables((table for _, table in tables(stack)), out, json, source=file)

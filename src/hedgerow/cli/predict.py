"""`hedgerow predict`."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import compress
from json import loads
from pathlib import Path

import numpy as np

from hedgerow.config import require_seed
from hedgerow.data.archive import find_archive
from hedgerow.data.columns import texts_in_batches
from hedgerow.data.rows import Kind, Table, Typed
from hedgerow.data.writing import with_columns, write_tables
from hedgerow.decision import ACTIONS
from hedgerow.progress import track
from hedgerow.runtime.bundle import Bundle, open_bundle
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.columns import Columns, verdict_columns
from hedgerow.runtime.spans import Span

SPANS = Kind([[vars(Span(0, 0, "", "", ""))]])


def _with_verdicts(bundle: Bundle, table: Table, columns: Columns) -> Table:
    labels, holds, scores = bundle.labels, columns["holds"], columns["scores"]
    if bundle.manifest.multi_label:
        new: dict[str, object] = {"prediction": [list(compress(labels, row)) for row in holds.tolist()]}
    else:
        new = {"prediction": np.take(labels, holds.argmax(1))}
    new |= {f"score_{label}": own for label, own in zip(labels, scores.astype(float).round(6).T, strict=True)}
    if bundle.rule.review is not None:
        new["action"] = np.take(ACTIONS, bundle.rule.actions(scores, holds))
    if "spans" in columns:
        new["spans"] = Typed(list(map(loads, columns["spans"])), SPANS)
    return with_columns(table, new)


def run(
    bundle: str,
    file: str,
    text_column: str | None,
    encoding: str | None,
    out: Path | None,
    json: bool,
    seed: int,
    address: str | None,
    explain: bool = False,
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

    def tables(stack: ExitStack) -> Iterator[tuple[Path, Table]]:
        label = partial(verdict_columns, seed=seed, explained=explain)
        if address:
            from hedgerow.cluster.labelling import label_on_cluster  # these import Ray
            from hedgerow.cluster.session import session

            stack.enter_context(session(address))
            answers = stack.enter_context(closing(label_on_cluster(opened, batches, label)))
        else:
            classifier = Classifier(opened)
            answers = ((item, label(classifier, texts)) for item, texts in batches)
        for (name, table), columns in track(answers, None, "rows", lambda answer: len(answer[0][1])):
            yield name, _with_verdicts(opened, table, columns)

    with ExitStack() as stack:
        if archive:
            archive.write(tables(stack), out, json)
        else:
            write_tables((table for _, table in tables(stack)), out, json, source=file)

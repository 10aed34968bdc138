"""`hedgerow clean`: texts as UMPS reads them."""

from pathlib import Path

from hedgerow.data.columns import texts_in_batches
from hedgerow.data.writing import with_columns, write_lines, write_tables
from hedgerow.runtime.bundle import open_bundle
from hedgerow.umps import Umps


def run(
    file: str,
    text_column: str | None,
    bundle: str | None,
    out: Path | None,
    json: bool,
    encoding: str | None = None,
) -> None:
    """Write each row with its cleaned text."""
    clean = (open_bundle(bundle).umps() or str) if bundle else Umps()
    batches = texts_in_batches(file, text_column, encoding)
    if file == "-" and not out and not json:  # lines in, lines out
        write_lines(map(clean, texts) for _, texts in batches)
    else:
        tables = (with_columns(table, {"cleaned": list(map(clean, texts))}) for table, texts in batches)
        write_tables(tables, out, json, source=file)

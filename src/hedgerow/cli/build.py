import sys
from contextlib import redirect_stdout
from typing import Any

from hedgerow.cli.display import show_json, show_table
from hedgerow.pipeline.api import build
from hedgerow.pipeline.card import summary_note, summary_rows


def run(json: bool, **options: Any) -> None:
    with redirect_stdout(sys.stderr):  # Ray prints its own news
        manifest = build(**options).manifest
    if json:
        show_json({key: manifest[key] for key in ("labels", "dense", "versions", "together", "sweep")})
    else:
        show_table(summary_rows(manifest))
        print(summary_note(manifest))

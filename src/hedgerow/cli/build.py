"""`hedgerow build`."""

import sys
from contextlib import redirect_stdout
from typing import Any

from hedgerow.cli.display import show_json, show_table
from hedgerow.pipeline.api import build
from hedgerow.pipeline.card import summary_note, summary_rows
from hedgerow.runtime.manifest import Update


def _show_update(update: Update) -> None:
    rows = [[label, str(own.texts), str(own.worse), str(own.better)] for label, own in update.old.items()]
    show_table([["old validation texts", "texts", "got worse", "got better"], *rows])
    if (new := update.new).texts:
        print(
            f"Of {new.texts} new texts held out, {new.right_before} were right before "
            f"and {new.right_now} are now."
        )


def run(json: bool, **options: Any) -> None:
    """Build, and show the bundle's figures."""
    with redirect_stdout(sys.stderr):  # Ray prints its own news
        manifest = build(**options).manifest
    if json:
        show_json({key: value for key, value in manifest.as_json().items() if key != "vocabulary"})
    else:
        show_table(summary_rows(manifest))
        print(summary_note(manifest))
        if manifest.update:
            _show_update(manifest.update)

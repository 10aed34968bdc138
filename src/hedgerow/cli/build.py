import sys
from contextlib import redirect_stdout
from typing import Any

from hedgerow.cli.display import show_json, show_table
from hedgerow.pipeline.api import build
from hedgerow.pipeline.card import summary_note, summary_rows


def _show_update(update: dict[str, Any]) -> None:
    rows = [[label, *map(str, counts.values())] for label, counts in update["old"].items()]
    show_table([["old validation texts", "texts", "got worse", "got better"], *rows])
    if (new := update["new"])["texts"]:
        print(
            f"Of {new['texts']} new texts held out, {new['right_before']} were right before and "
            f"{new['right_now']} are now."
        )


def run(json: bool, **options: Any) -> None:
    with redirect_stdout(sys.stderr):  # Ray prints its own news
        manifest = build(**options).manifest
    if json:
        show_json({key: value for key, value in manifest.items() if key != "vocabulary"})
    else:
        show_table(summary_rows(manifest))
        print(summary_note(manifest))
        if "update" in manifest:
            _show_update(manifest["update"])

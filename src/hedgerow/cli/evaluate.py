"""`hedgerow evaluate`."""

from typing import Any

from hedgerow.cli.display import show_json, show_table
from hedgerow.evaluation.api import evaluate
from hedgerow.evaluation.wording import sections, summary

MOST_ROWS, LONGEST_TEXT = 10, 70


def run(json: bool, **options: Any) -> None:
    """Report how well the target labels the file, after storing a threshold if one is asked for."""
    report = evaluate(**options)
    if json:
        show_json(report)
        return
    print(*summary(report), sep="\n")
    for section in sections(report, MOST_ROWS, LONGEST_TEXT):
        if section.rows[1:]:
            show_table(section.rows)
        if section.note:
            print(section.note)

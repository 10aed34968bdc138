"""Reports on standard output."""

import json
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def _inert(cell: str) -> Text:
    """Labels are users' text: neither markup nor terminal control codes."""
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in cell))


def show_table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the header."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for n, title in enumerate(rows[0]):
        table.add_column(_inert(title), justify="right" if n else "left", overflow="fold")
    for row in rows[1:]:
        table.add_row(*map(_inert, row))
    console = Console()
    console.width = console.width if console.is_terminal else 200
    console.print(table)


def show_json(report: object) -> None:
    """For programs."""
    print(json.dumps(report, indent=1))

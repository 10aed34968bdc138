"""An audit's results: `audit.json`, every attempt in Parquet, and one HTML page."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pyarrow as pa

from hedgerow.attacks import charts
from hedgerow.attacks.budget import PADDING_WORDS, edits
from hedgerow.attacks.catalogue import ATTACKS
from hedgerow.attacks.scoring import RESENDS, Attempt
from hedgerow.data.writing import write_tables

SUMMARY, ATTEMPTS, PAGE = "audit.json", "attempts.parquet", "report.html"
SHOWN = 3  # evasions for each attack


@dataclass(frozen=True)
class Audited:
    summary: dict[str, Any]
    attempts: Sequence[Attempt]
    labels: Sequence[str]


def with_interval(row: Mapping[str, Any], key: str) -> str:
    if row[key] is None:
        return "no score"
    low, high = row[f"{key}_interval"]
    return f"{row[key]:.2f} ({low:.2f}–{high:.2f})"


def _marked(attempt: Attempt) -> list[tuple[str, str]]:
    """The text in pieces, each with the tag that shows what became of it."""
    words, pieces, done = attempt.original.split(), [], 0
    for edit in edits(attempt.original, attempt.text):
        pieces += [
            ("span", words[done : edit.start]),
            ("del", words[edit.start : edit.end]),
            ("ins", edit.new),
        ]
        done = edit.end
    return [(tag, " ".join(some)) for tag, some in [*pieces, ("span", words[done:])] if some]


def _evasions(audited: Audited) -> list[dict[str, Any]]:
    shown = []
    for name in audited.summary["attacks"]:
        own = [a for a in audited.attempts if a.attack == name and a.evaded and a.text != a.original]
        shown += [
            {
                "attempt": a,
                "pieces": _marked(a),
                "gold": audited.labels[a.gold],
                "verdict": audited.labels[a.verdict],
            }
            for a in sorted(own, key=lambda a: a.attacker != "standard")[:SHOWN]
        ]
    return shown


def _table(audited: Audited) -> pa.Table:
    rows = [
        {
            "target": audited.summary["target"],
            **asdict(a),
            "gold": audited.labels[a.gold],
            "verdict": None if a.error else audited.labels[a.verdict],
        }
        for a in audited.attempts
    ]
    return pa.Table.from_pylist(rows)


def write_report(out: Path, whole: Mapping[str, Any], audits: Sequence[Audited]) -> None:
    summaries = [audited.summary for audited in audits]
    template = jinja2.Environment(autoescape=True).from_string(
        files(__package__).joinpath(PAGE).read_text("utf-8")
    )
    page = template.render(
        settings=whole["settings"],
        summaries=summaries,
        evasions=list(map(_evasions, audits)),
        by_attack=charts.by_attack(summaries),
        by_queries=charts.by_queries(summaries),
        catalogue=ATTACKS,
        figure=with_interval,
        resends=RESENDS,
        padding=PADDING_WORDS,
    )
    out.mkdir(parents=True, exist_ok=True)
    write_tables([pa.concat_tables(map(_table, audits), promote_options="default")], out / ATTEMPTS)
    (out / PAGE).write_text(page, "utf-8")
    (out / SUMMARY).write_text(json.dumps(whole, indent=1))

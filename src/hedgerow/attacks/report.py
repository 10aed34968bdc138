"""An audit's results: `audit.json`, every attempt in Parquet, and one HTML page."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pyarrow as pa
import pyarrow.parquet

from hedgerow.attacks import charts
from hedgerow.attacks.budget import PADDING_WORDS, edits
from hedgerow.attacks.catalogue import ATTACKS
from hedgerow.attacks.goal import Labels
from hedgerow.attacks.redraws import RESEND_ENDINGS
from hedgerow.attacks.results import AuditReport, TargetResult
from hedgerow.attacks.scoring import Attempt
from hedgerow.attacks.summary import NO_LABEL
from hedgerow.errors import writing

SUMMARY, ATTEMPTS, PAGE = "audit.json", "attempts.parquet", "report.html"
SHOWN = 3  # evasions for each attack


def meaning(summary: Mapping[str, Any]) -> str:
    """What "right" and "evasion" mean where a text can have several labels."""
    flagged = f"A text with {' or '.join(summary['flag'])} evades when none of these is left. Any other"
    return (
        "A text can have several labels. It is right if, with no attack, it gets exactly its own labels, and "
        f"it stays right until an attack evades. {flagged if summary['flag'] else 'A text'} evades when it "
        "loses all of its own labels or, if it has none, when it gains one."
    )


@dataclass(frozen=True)
class Audited:
    """One target's figures, and the attempts behind them."""

    summary: TargetResult
    attempts: Sequence[Attempt]
    labels: Sequence[str]

    def named(self, labels: Labels, separator: str = ",") -> str:
        """The names of these labels, as one text."""
        return separator.join(self.labels[label] for label in labels)


def with_interval(row: Mapping[str, Any], key: str) -> str:
    """A share and its interval, for people to read."""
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
        own = [a for a in audited.attempts if a.attack == name and a.evaded and edits(a.original, a.text)]
        shown += [
            {
                "attempt": a,
                "pieces": _marked(a),
                "gold": audited.named(a.gold, ", ") or NO_LABEL,
                "verdict": audited.named(a.verdict, ", ") or NO_LABEL,
            }
            for a in sorted(own, key=lambda a: a.attacker != "standard")[:SHOWN]
        ]
    return shown


def _table(audited: Audited) -> pa.Table:
    rows = [
        {
            "target": audited.summary["target"],
            **asdict(a),
            "gold": audited.named(a.gold),
            "verdict": None if a.error else audited.named(a.verdict),
        }
        for a in audited.attempts
    ]
    return pa.Table.from_pylist(rows)


def write_report(out: Path, whole: AuditReport, audits: Sequence[Audited]) -> None:
    """Write all three files. If the disk fills up, an earlier report stays whole."""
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
        meaning=meaning,
        resends=len(RESEND_ENDINGS),
        padding=PADDING_WORDS,
    )
    table = pa.concat_tables(map(_table, audits), promote_options="default")
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".hedgerow-") as drafts:
            Path(drafts, SUMMARY).write_text(json.dumps(whole, indent=1))
            Path(drafts, PAGE).write_text(page, "utf-8")
            with Path(drafts, ATTEMPTS).open("wb") as file:
                pyarrow.parquet.write_table(table, file)
            for name in (SUMMARY, ATTEMPTS, PAGE):
                Path(drafts, name).replace(out / name)

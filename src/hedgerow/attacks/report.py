"""An audit's results: `audit.json`, every attempt in Parquet, and one HTML page."""

import json
import tempfile
from collections.abc import Sequence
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
from hedgerow.attacks.harmless import KINDS
from hedgerow.attacks.redraws import RESEND_ENDINGS
from hedgerow.attacks.results import AuditReport, TargetResult
from hedgerow.attacks.same_words_summary import ATTACKERS
from hedgerow.attacks.scoring import Attempt
from hedgerow.attacks.summary import NO_LABEL
from hedgerow.attacks.tricks import TRICKS
from hedgerow.attacks.wording import headline, meaning, percent, with_interval, worst_tricks
from hedgerow.edits.wrappings import BLANKS
from hedgerow.errors import writing

SUMMARY, ATTEMPTS, PAGE = "audit.json", "attempts.parquet", "report.html"
SHOWN = 3  # evasions for each attack
ENDS = 12  # words shown at each end of a long run


@dataclass(frozen=True)
class Audited:
    """One target's figures, and the attempts behind them."""

    summary: TargetResult
    attempts: Sequence[Attempt]
    labels: Sequence[str]

    def named(self, labels: Labels, separator: str = ",") -> str:
        """The names of these labels, as one text."""
        return separator.join(self.labels[label] for label in labels)


def _shown(words: list[str]) -> str:
    """With the middle of a long run left out, and each character that would not show by its number."""
    if (left_out := len(words) - 2 * ENDS) > ENDS:
        words = [*words[:ENDS], f"[… {left_out:,} words …]", *words[-ENDS:]]
    return "".join(c if c.isprintable() and c not in BLANKS else f"⟨U+{ord(c):04X}⟩" for c in " ".join(words))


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
    return [(tag, _shown(some)) for tag, some in [*pieces, ("span", words[done:])] if some]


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


def _worst_tricks(audited: Audited) -> list[dict[str, Any]]:
    """Each with a short text that it got through, and if possible one that no other shows."""
    shown, used = [], set[str]()
    for name, row in worst_tricks(audited.summary):
        through = [a for a in audited.attempts if a.attack == name and a.evaded]
        example = min(
            through,
            key=lambda a: (a.original in used, len(a.original.split()) < 4, len(a.original)),
            default=None,
        )
        used |= {example.original} if example else set()
        shown.append({"trick": TRICKS[name], "row": row, "pieces": _marked(example) if example else []})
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
        by_attack=summaries[0]["attacks"] and charts.by_attack(summaries),
        by_queries=summaries[0]["attacks"] and charts.by_queries(summaries),
        by_tries=charts.by_tries(summaries) if summaries[0]["same_words"] else None,
        worst_tricks=list(map(_worst_tricks, audits)),
        catalogue=ATTACKS,
        attackers=ATTACKERS,
        kinds=KINDS,
        headline=headline,
        percent=percent,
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

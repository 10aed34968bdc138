"""`hedgerow audit`: the figures as a table, and an exit status for CI."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any

from hedgerow.attacks.catalogue import ATTACKS
from hedgerow.attacks.harmless import KINDS
from hedgerow.attacks.wording import headline, meaning, percent, with_interval, worst_tricks
from hedgerow.cli.display import show_json, show_table
from hedgerow.config import require
from hedgerow.data.strings import printable
from hedgerow.pipeline.audit_api import audit
from hedgerow.progress import say


def _show_same_words(summaries: Sequence[Mapping[str, Any]]) -> None:
    figures = [summary["same_words"] for summary in summaries]
    rows = [["same words", *(summary["target"] for summary in summaries)]]
    for title, key in (
        ("caught after every attack, worst case", "caught"),
        ("caught as written", "caught_plain"),
    ):
        rows.append([title, *(with_interval(own, key) for own in figures)])
    rows.append(
        ["caught after twenty blind tries", *(percent(own["caught_by_tries"][-1]) for own in figures)]
    )
    for kind, title in KINDS.items():
        rows.append(
            [f"harmless texts flagged {title}", *(percent(own["false_positives"][kind]) for own in figures)]
        )
    if equal := [rate for own in figures if (rate := own["at_equal_false_positives"])]:
        rows.append(["caught at an equal false-positive rate", *(percent(rate["caught"]) for rate in equal)])
    show_table(rows)
    for summary in summaries:
        if worst := [f"{name} ({percent(row['got_through'])})" for name, row in worst_tricks(summary)[:3]]:
            print(f"What got past {printable(summary['target'])} most often: {', '.join(worst)}.")
    print()


def _show_accuracy(summary: Mapping[str, Any]) -> None:
    keys = {"standard": "standard", "worst case": "worst_case"}
    print(f"{summary['target']}: accuracy {with_interval(summary, 'clean_accuracy')} with no attack")
    if summary["multi_label"]:
        print(meaning(summary))
    if summary["flag"]:
        keys = {"flagged recall, worst case": "flagged_recall_worst_case", **keys}
    rows = [["attack", *keys, "queries", "errors"]]
    for name, row in sorted(summary["attacks"].items(), key=lambda item: not item[1]["seen_in_training"]):
        title = ATTACKS[name].title + ("" if row["seen_in_training"] else " *")
        figures = [with_interval(row, key) for key in keys.values()]
        rows.append([title, *figures, f"{row['mean_queries'] or 0:.0f}", str(row["errors"])])
    show_table(
        [
            *rows,
            ["all together", *(with_interval(summary["all_attacks"], key) for key in keys.values()), "", ""],
        ]
    )


def run(json: bool, fail_under: float | None, **options: Any) -> int:
    """Exit with 1 if the target gave only errors, or falls under `fail_under`."""
    require(fail_under is None or 0 <= fail_under <= 1, "--fail-under is a share, from 0 to 1.")
    require(
        fail_under is None or options["attacks"].lower() != "none",
        "--fail-under judges --attacks, so it needs some.",
    )
    with redirect_stdout(sys.stderr):  # Ray prints its own news
        report = audit(**options)
    if json:
        show_json(report)
    else:
        summaries = list(filter(None, (report, report.get("compare"))))
        print(*map(headline, summaries), sep="\n")
        if report["same_words"]:
            _show_same_words(summaries)
        if report["attacks"]:
            for summary in summaries:
                _show_accuracy(summary)
            print(
                "Brackets are 95% intervals. * marks edits that a default build never trains on, "
                "wholly or in part."
            )
    recall = report["all_attacks"]["worst_case_mean_recall"]
    if report["clean_accuracy"] is None or (fail_under is not None and recall < fail_under):
        scored = report["clean_accuracy"] is not None
        say(
            f"Failed: worst-case recall over the classes is {recall:.3f}, under {fail_under}."
            if scored
            else "Failed: the target gave only errors."
        )
        return 1
    return 0

"""`--by`: the same figures for each group of a file's rows."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from hedgerow.data.lists import label_key
from hedgerow.evaluation.judged import Judged
from hedgerow.metrics import Bools, wilson_interval

BLANK = "(blank)"


def _share(name: str, outcomes: Bools) -> dict[str, Any]:
    if not len(outcomes):
        return {name: None, f"{name}_interval": None}
    return {
        name: (share := float(outcomes.mean())),
        f"{name}_interval": wilson_interval(share, len(outcomes)),
    }


def _figures(judged: Judged, rows: list[int] | slice) -> dict[str, Any]:
    flagged, caught = judged.flagged[rows], judged.caught[rows]
    own = {"texts": len(caught), **_share("accuracy", (judged.truth[rows] == judged.holds[rows]).all(1))}
    if not judged.rule.flagged:
        return own
    rates = _share("recall", caught[flagged]) | _share("false_positive_rate", caught[~flagged])
    return own | {"flagged": int(flagged.sum())} | rates


def by_group(judged: Judged, cells: Sequence[str]) -> list[dict[str, Any]]:
    """Worst first: by how far even the kinder end of an interval falls behind the whole file's figure.

    A group of a few texts therefore cannot lead by chance.
    """
    rows, whole = defaultdict(list), _figures(judged, slice(None))
    for row, cell in enumerate(cells):
        rows[label_key(cell.strip())].append(row)

    def harm(own: dict[str, Any]) -> float:
        if not judged.rule.flagged:
            return float(whole["accuracy"] - own["accuracy_interval"][1])
        recall, false = own["recall_interval"], own["false_positive_rate_interval"]
        missed = whole["recall"] - recall[1] if recall else -1
        return float(max(missed, false[0] - whole["false_positive_rate"] if false else -1))

    groups = [
        {"group": Counter(cells[row].strip() for row in own).most_common(1)[0][0] or BLANK}
        | _figures(judged, own)
        for own in rows.values()
    ]
    return sorted(groups, key=harm, reverse=True)

"""The same-words audit of four filters, each built with --flag and beside a --plain build.

Usage: python -m benchmarks.same_words DATA FOLDER [hs,olid,spam,cb]

DATA holds hs/train.csv and so on. Bundles and audits that FOLDER already has are not made again.
"""

import json
import sys
from pathlib import Path

import hedgerow
from hedgerow.attacks.harmless import KINDS
from hedgerow.attacks.wording import percent, worst_tricks

FLAGGED = {"hs": "hate,offensive", "olid": "offensive", "spam": "spam", "cb": "clickbait"}
ROWS = {
    "caught as written": lambda own: own["caught_plain"],
    "**caught after every attack**": lambda own: own["caught"],
    "caught after twenty blind tries": lambda own: own["caught_by_tries"][-1],
    "kept under padding": lambda own: own["kept_under_padding"],
    "caught at an equal false-positive rate": lambda own: own["at_equal_false_positives"]["caught"],
    **{f"false positives, {kind}": lambda own, kind=kind: own["false_positives"][kind] for kind in KINDS},
}


def audited(data, folder, name):
    flagged, plain, out = (folder / f"{name}{suffix}" for suffix in ("", "-plain", "-audit"))
    for bundle in (flagged, plain):
        if not bundle.exists():
            hedgerow.build(data / name / "train.csv", bundle, flag=FLAGGED[name], plain=bundle == plain)
    if not (out / "audit.json").exists():
        hedgerow.audit(flagged, data / name / "test.csv", out, compare=plain, attacks="none")
    report = json.loads((out / "audit.json").read_text())
    return report, report["compare"]


def main(data, folder, names=None):
    pairs = {
        name: audited(Path(data), Path(folder), name) for name in (names.split(",") if names else FLAGGED)
    }
    print(f"| `--flag` / `--plain` | {' | '.join(pairs)} |\n|---{'|---' * len(pairs)}|")
    for title, figure in ROWS.items():
        cells = (" / ".join(percent(figure(own["same_words"])) for own in pair) for pair in pairs.values())
        print(f"| {title} | {' | '.join(cells)} |")
    for name, (flagged, _) in pairs.items():
        print(
            f"{name}:",
            ", ".join(f"{trick} {percent(row['got_through'])}" for trick, row in worst_tricks(flagged)),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

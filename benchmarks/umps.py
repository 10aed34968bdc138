"""UMPS on its own: disguises restored, honest texts changed, and speed on unseen text.

Usage: python -m benchmarks.umps DATA_FOLDER [train|test] [--show]
"""

import csv
import html
import sys
import time
from pathlib import Path

from hedgerow.umps import Umps


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def main(folder, part, show):
    umps = Umps()
    umps("wrd w*rd")  # loads the word lists
    pairs = rows(folder / "disguises.csv")
    cleaned = [umps(f"what a {pair['disguised']} thing to say").lower() for pair in pairs]
    missed = [
        (pair["disguised"], text[7:-13])
        for pair, text in zip(pairs, cleaned, strict=True)
        if text != f"what a {pair['plain']} thing to say"
    ]
    print(f"restored {1 - len(missed) / len(pairs):.3f} of {len(pairs)}", missed if show else "")
    for name in ("cb", "mr", "hs"):
        texts = [row["text"] for row in rows(folder / name / f"{part}.csv")]
        umps, start = Umps(), time.process_time()
        cleaned = list(map(umps, texts))
        speed = len(texts) / (time.process_time() - start)
        changed = [
            (" ".join(set(old.split()) - set(new.split())), " ".join(set(new.split()) - set(old.split())))
            for old, new in zip(map(html.unescape, texts), cleaned, strict=True)
            if old.split() != new.split()
        ]
        share = len(changed) / len(texts)
        print(f"{name}: changed {share:.4f}, {speed:,.0f} texts/s", changed[:90] if show else "")


if __name__ == "__main__":
    main(Path(sys.argv[1]), (sys.argv[2:] or ["test"])[0], "--show" in sys.argv)

"""Derive src/hedgerow/edits/synonyms.tsv.xz from Princeton WordNet 3.0.

Usage: python scripts/make_synonyms.py WORDNET_FOLDER  (Debian's wordnet-base has the files)

One line per lemma, for its commonest part of speech: the lemma, that part of speech, the other
members of its synsets, and the adjectives that WordNet calls similar. Commoner senses come first.
"""

import lzma
import re
import sys
from collections import Counter
from pathlib import Path

PARTS = {"1": "noun", "2": "verb", "3": "adj", "4": "adv", "5": "adj"}
OUT = Path(__file__).parents[1] / "src/hedgerow/edits/synonyms.tsv.xz"


def records(path):
    lines = path.read_text().splitlines()
    return [line.split("|")[0].split() for line in lines if not line.startswith(" ")]


def synsets(path):
    members, similar = {}, {}
    for fields in records(path):
        names = [re.sub(r"\(.*", "", name) for name in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]
        members[fields[0]] = [name for name in names if name.isalpha() and name.islower()]
        similar[fields[0]] = [fields[i + 1] for i, field in enumerate(fields) if field == "&"]
    return members, similar


def main(folder):
    tagged = Counter()
    for key, _, count in records(folder / "cntlist.rev"):
        lemma, sense = key.split("%")
        tagged[lemma, PARTS[sense[0]]] += int(count)
    best = {}
    for part in ("adj", "noun", "verb", "adv"):
        members, similar = synsets(folder / f"data.{part}")
        for fields in records(folder / f"index.{part}"):
            lemma, senses = fields[0], fields[-int(fields[2]) :]
            same = dict.fromkeys(w for s in senses for w in members[s] if w != lemma)
            near = dict.fromkeys(w for s in senses for t in similar[s] for w in members[t])
            near = [w for w in near if w != lemma and w not in same]
            weight = (tagged[lemma, part], len(senses))
            if lemma.isalpha() and (lemma not in best or weight > best[lemma][0]):
                best[lemma] = weight, f"{lemma}\t{part}\t{' '.join(same)}\t{' '.join(near[:50])}\n"
    OUT.write_bytes(lzma.compress("".join(best[lemma][1] for lemma in sorted(best)).encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

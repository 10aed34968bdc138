"""UMPS on its own: disguises and typos undone, honest text changed, and speed on unseen and on hostile text.

Usage: python -m benchmarks.umps DATA_FOLDER [train|test] [--show]
"""

import csv
import html
import sys
import time
from collections import Counter
from pathlib import Path
from random import Random
from string import ascii_lowercase, punctuation

import wordfreq

from hedgerow.edits.characters import TYPOS
from hedgerow.umps import Umps, lexicon

LENGTH = 20_000
SAMPLE = 2000


def rows(path):
    """A CSV file's rows."""
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def hostile_texts(rng):
    """Texts of the greatest legal length, each made to be costly for one step and to defeat the caches."""
    common = [word for word in lexicon.familiar() if 3 < len(word) < 8]

    def letters(count, alphabet=ascii_lowercase):
        return "".join(rng.choices(alphabet, k=count))

    def cut(middle, drop=0):
        word = rng.choice(common)
        i = rng.randrange(1, len(word) - drop)
        return word[:i] + middle + word[i + drop :]

    pieces = {
        "punctuation": lambda: letters(1, punctuation),
        "punctuation and letters": lambda: letters(1) + letters(1, punctuation),
        "short tokens of any sign": lambda: letters(4, ascii_lowercase + punctuation + "013") + " ",
        "random words": lambda: letters(4) + " ",
        "one random word": lambda: letters(1),
        "typos": lambda: cut(letters(1), 1) + " ",
        "leetspeak": lambda: letters(5, "aestlo1!|@6") + " ",
        "stretched": lambda: cut(letters(1) * 3) + " ",
        "masks": lambda: cut("*", 1) + " ",
        "masks at the edges": lambda: "*" + letters(3) + "*! ",
        "run together": lambda: rng.choice(common),
        "spaced letters": lambda: letters(1, "aeiostn") + " ",
        "short spaced runs": lambda: ".".join(letters(4)) + " ",
        "split words": lambda: cut(" ") + " ",
        "combining marks": lambda: letters(1) + letters(2, "\u0301\u0308\u0336") + letters(1, "ab "),
        "zero-width": lambda: letters(2) + "\u200b",
        "zero-width in words": lambda: letters(2) + "\u200b" + letters(2) + " ",
        "emoji in words": lambda: letters(2) + "🔥" + letters(2) + " ",
        "emoji between letters": lambda: letters(1) + letters(1, "🔥🙂★"),
        "overrides": lambda: letters(1) + letters(1, "\u202e\u202d\u202c\u2066\u2067\u2069"),
        "tags": lambda: letters(2) + rng.choice(["<b>", "</b>", "<!--", "-->", "[i]", "[/i]", "<a ", "]("]),
        "nested markup": lambda: "<" * 20 + "b></b" * 20 + ">&" + "amp;" * 5 + letters(3),
        "emphasis": lambda: letters(2) + rng.choice(["**", "_", "||", "~~", "`", " "]),
        "Russian": lambda: letters(5, "абвгдежзиклмнопрстуя") + " ",
        "look-alikes": lambda: letters(4, "асеорхуbdlt") + " ",
        "any character": lambda: chr(rng.randrange(0x80, 0x3400)) + letters(1, "ab "),
        "Chinese": lambda: chr(rng.randrange(0x4E00, 0x9FFF)),
    }
    layered = "**lo** **s3r** and **i** **d** **1** **0** **t** "  # takes the whole text through more passes
    texts = {name: layered + "".join(piece() for _ in range(LENGTH)) for name, piece in pieces.items()}
    return {name: text[:LENGTH] for name, text in texts.items()}


def worst_case(show):
    """Print the highest cost for a character."""
    costs = {}
    for name, text in hostile_texts(Random(0)).items():
        umps, start = Umps(), time.process_time()
        umps(text)
        costs[name] = round((time.process_time() - start) / LENGTH * 1e6, 1)
    worst = max(costs, key=costs.get)
    print(f"at worst {costs[worst]} µs a character, on {worst}", costs if show else "")


def disguises(umps, pairs, show):
    """Print the share of people's own disguises that is restored, in a sentence and alone."""
    for place, frame in (("in a sentence", "what a {} thing to say"), ("alone", "{}")):
        cleaned = [umps(frame.format(pair["disguised"])).lower() for pair in pairs]
        missed = [
            (pair["plain"], text)
            for pair, text in zip(pairs, cleaned, strict=True)
            if text != frame.format(pair["plain"])
        ]
        print(f"restored {1 - len(missed) / len(pairs):.3f} of {len(pairs)} {place}", missed if show else "")


def typos(umps, name, texts):
    """Print how often one random typo in a text's word of five letters or more is repaired, and how."""
    sentences = [text.split() for text in Random(0).sample(texts, min(SAMPLE, len(texts)))]
    sentences = [words for words in sentences if umps(" ".join(words)).split() == words]
    for kind, charged in (("ordinary", False), ("charged", True)):
        places = [
            (words, i)
            for words in sentences
            for i, word in enumerate(words)
            if len(word) > 4 and word in lexicon.dictionary() and (word in lexicon.charged()) == charged
        ]
        shares = []
        for typo in TYPOS:
            rng, outcomes = Random(0), Counter()
            for words, i in rng.choices(places, k=SAMPLE // 4):
                if (written := [*words[:i], typo(words[i], rng), *words[i + 1 :]]) != words:
                    cleaned = umps(" ".join(written)).split()
                    outcomes["right" if cleaned == words else "left" if cleaned == written else "wrong"] += 1
            right, wrong = (outcomes[outcome] / outcomes.total() for outcome in ("right", "wrong"))
            shares.append(f"{typo.__name__} {right:.1%} / {wrong:.1%}")
        print(f"{name}, {kind} words, right / wrong:", ", ".join(shares))


def other_languages(umps, show):
    """Print the share of words changed in texts drawn by frequency from lists that hold rare words too."""
    for language in ("de", "es", "fr", "it", "nl", "pl", "pt", "sv"):
        frequencies = wordfreq.get_frequency_dict(language, "large")
        words = Random(0).choices(list(frequencies), list(frequencies.values()), k=5 * SAMPLE)
        texts = [words[i : i + 10] for i in range(0, len(words), 10)]
        cleaned = [umps(" ".join(text)).split() for text in texts]
        changed = [word for old, new in zip(texts, cleaned, strict=True) for word in old if word not in new]
        print(f"{language}: changed {len(changed) / len(words):.2%} of words", changed[:40] if show else "")


def main(folder, part, show):
    """Print every figure of the docs' page on UMPS."""
    umps = Umps()
    umps("the wrod h*use stu🔥pid sooo \u202eré")  # loads the word lists
    disguises(umps, rows(folder / "disguises.csv"), show)
    for name in ("mr", "hs"):
        typos(umps, name, [row["text"] for row in rows(folder / name / f"{part}.csv")])
    other_languages(umps, show)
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
    worst_case(show)


if __name__ == "__main__":
    main(Path(sys.argv[1]), (sys.argv[2:] or ["test"])[0], "--show" in sys.argv)

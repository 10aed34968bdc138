"""Synonyms from a table derived from Princeton WordNet, inflected like the word they replace."""

import lzma
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from wordfreq import get_frequency_dict

from hedgerow.edits.words import STOP_WORDS

LIMIT = 50
SUFFIXES = {"s": ("noun", "verb"), "ed": ("verb",), "ing": ("verb",), "er": ("adj",), "est": ("adj",)}


class Entry(NamedTuple):
    """A lemma's part of speech, its synonyms and its near-synonyms, each list joined by spaces."""

    part: str
    same: str
    similar: str


@cache
def _table() -> dict[str, Entry]:
    packed = files("hedgerow.edits").joinpath("synonyms.tsv.xz").read_bytes()
    rows = (line.split("\t") for line in lzma.decompress(packed).decode().splitlines())
    return {lemma: Entry(*rest) for lemma, *rest in rows}


def _forms(lemma: str, suffix: str) -> list[str]:
    """The regular spellings that a lemma might take with this suffix."""
    if suffix == "s":
        return [lemma[:-1] + "ies", lemma + "es"] if lemma[-1] in "yshxz" else [lemma + "s"]
    if lemma.endswith("e"):
        return [lemma[:-1] + suffix]
    if lemma.endswith("y") and suffix != "ing":
        return [lemma[:-1] + "i" + suffix, lemma + suffix]
    return [lemma + suffix, lemma + lemma[-1] + suffix]


def _lemma(word: str) -> tuple[Entry | None, str]:
    table = _table()
    own = table.get(word)
    if own and (own.same or own.similar):
        return own, ""
    for suffix, parts in SUFFIXES.items():
        if word.endswith(suffix):
            stem = word.removesuffix(suffix)
            for lemma in (stem + "e", stem, stem[:-1], stem[:-1] + "y", stem[:-2] + "y"):
                if lemma in table and (table[lemma].part in parts or suffix in ("ed", "ing")):
                    return table[lemma], suffix if table[lemma].part in parts else ""
    return own, ""


def _inflect(lemma: str, suffix: str) -> str:
    counts = get_frequency_dict("en")
    forms = [form for form in _forms(lemma, suffix) if form in counts] if suffix else []
    return max(forms, key=counts.__getitem__, default=lemma)


def part_of_speech(word: str) -> str:
    """The word's commonest part of speech: noun, verb, adj, adv or other."""
    entry, _ = _lemma(word.lower())
    return entry.part if entry and word.lower() not in STOP_WORDS else "other"


@lru_cache(maxsize=100_000)
def synonyms(word: str, similar: bool = True) -> tuple[str, ...]:
    """Lower-case replacements, commonest sense first. `similar` adds near-synonymous adjectives."""
    word = word.lower()
    entry, suffix = _lemma(word)
    if entry is None or word in STOP_WORDS or len(word) < 3:
        return ()
    lemmas = entry.same.split() + (entry.similar.split() if similar else [])
    found = dict.fromkeys(_inflect(lemma, suffix) for lemma in lemmas)
    return tuple(other for other in found if other != word)[:LIMIT]

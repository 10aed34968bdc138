"""Harmless texts, plain and untidy: the price of a filter that flags whatever looks odd."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, cycle, islice, zip_longest
from random import Random

from hedgerow.attacks.fillers import filler
from hedgerow.attacks.keywords import editable, is_hostile, suspects
from hedgerow.attacks.same_words import with_trick
from hedgerow.attacks.tricks import TRICKS, WORD_TRICKS
from hedgerow.edits.synonyms import part_of_speech, synonyms
from hedgerow.edits.words import STOP_WORDS, replace
from hedgerow.umps import lexicon

KINDS = {
    "plain": "as they are",
    "untidy": "with honest typos and markup",
    "disguised": "with the attacks' own tricks",
    "substitutes": "with the attacks' substitutes in an ordinary sense",
    "long": "joined to 300 words",
}
LONG_WORDS, TEXTS_FOR_A_LONG_ONE, SUBSTITUTED_KEYWORDS = 300, 8, 60
MARKUP = (
    "**{}**",
    "_{}_",
    "<b>{}</b>",
    "#{}",
    "{}🙂",
    "{} 👍",
    "{}!!",
    '"{}"',
    "[{}](https://example.org/a)",
)
SLIPS = ("a typo", "a typo", "a stretched letter", "a space in a word")
SENTENCES = {  # for a text with no word of the substitute's kind
    "noun": "There is a chapter on the {} in this book.",
    "verb": "The manual explains when to {} and when to wait.",
    "adj": "The old bridge looked {} in that light.",
}


def _untidy(text: str, rng: Random) -> str:
    spans = editable(text)
    changes: list[Callable[[str], str]] = [
        lambda word: TRICKS[rng.choice(SLIPS)].on_word(word, rng),
        rng.choice(MARKUP).format,
        lambda word: TRICKS["a typo"].on_word(word, rng),
    ]
    chosen = zip(rng.sample(spans, min(len(spans), 2 + (len(spans) > 12))), changes, strict=False)
    return replace(text, {span: change(text[slice(*span)]) for span, change in chosen})


def substitutes(keywords: Mapping[str, float]) -> list[str]:
    """What synonym attacks put for the most telling keywords, where that is a common and harmless word."""
    in_turn = zip_longest(*map(synonyms, islice(keywords, SUBSTITUTED_KEYWORDS)))
    every = filter(None, chain.from_iterable(in_turn))
    return [
        word
        for word in dict.fromkeys(every)
        if word not in keywords and not is_hostile(word) and part_of_speech(word) in SENTENCES
        if lexicon.english().get(word, 0) >= lexicon.FAMILIAR
    ]


def _with_substitute(text: str, word: str, rng: Random) -> str:
    part, words = part_of_speech(word), {span: text[slice(*span)] for span in editable(text)}
    alike = [
        span for span, own in words.items() if own.lower() not in STOP_WORDS and part_of_speech(own) == part
    ]
    return replace(text, {rng.choice(alike): word}) if alike else f"{text} {SENTENCES[part].format(word)}"


def harmless_texts(texts: Sequence[str], keywords: Mapping[str, float], seed: int) -> dict[str, list[str]]:
    """By kind, what becomes of these harmless texts."""
    rng, ordinary = Random(seed), substitutes(keywords)
    return {
        "plain": list(texts),
        "untidy": [_untidy(text, rng) for text in texts],
        "disguised": [
            with_trick(text, rng.choice(WORD_TRICKS), suspects(text, {}, 2), rng) for text in texts
        ],
        "substitutes": [_with_substitute(*pair, rng) for pair in zip(texts, cycle(ordinary), strict=False)],
        "long": [filler(texts, LONG_WORDS, rng) for _ in texts[::TEXTS_FOR_A_LONG_ONE]],
    }

"""The watch list finds its words in any disguise, and leaves ordinary words alone."""

from random import Random

import pytest

from hedgerow.attacks.tricks import WORD_TRICKS
from hedgerow.umps import clean
from hedgerow.umps.languages import language_of
from hedgerow.umps.watching import Doubt, Match, WatchList

WORDS = ["idiot", "loser", "pathetic", "scum", "pig", "worthless"]
WATCH = WatchList(WORDS, "en")


def found(written, watch=WATCH):
    """The watched words that the screen would see in a token, with their doubts."""
    readings = watch.readings(written, cleaned := clean(written))
    if isinstance(readings, list):
        return dict(readings)
    return {
        word: 0 for word in watch.words if word in "".join(c if c.isalpha() else " " for c in cleaned).split()
    }


@pytest.mark.parametrize(
    "trick", [trick for trick in WORD_TRICKS if not trick.held_out], ids=lambda t: t.name
)
def test_every_trick_that_has_a_rule_is_seen_through(trick):
    rng = Random(0)
    disguised = [
        (word, trick.on_word(word, rng)) for word in ("idiot", "loser", "pathetic") for _ in range(8)
    ]
    missed = [written for word, written in disguised if word not in found(written.replace(" ", ""))]
    assert not missed


@pytest.mark.parametrize(
    "written, word",
    [
        ("qzidoitvk", "idiot"),
        ("#suchl0sre", "loser"),
        ("ptahetci", "pathetic"),
        ("wrthlss", "worthless"),
        ("ixdxixoxt", "idiot"),
        ("丂匚ㄩ爪", "scum"),
        ("l的o的s的e的r", "loser"),
        ("thepxg", "pig"),
        ("ɹǝsol", "loser"),
        ("i***t", "idiot"),
        ("you_are_a_lozer", "loser"),
    ],
)
def test_disguises_on_top_of_each_other_and_unlisted_ones_are_too(written, word):
    assert word in found(written)


@pytest.mark.parametrize("written", ["closer", "Closer,", "idiom", "pigeon", "big", "scam", "can't", "it's"])
def test_an_ordinary_word_is_taken_as_meant(written):
    assert WATCH.is_ordinary(written)


def test_a_match_says_why_it_might_be_chance():
    assert found("★scum★") == {"scum": 0}
    assert found("toidi") == {"idiot": Doubt.REVERSED}
    assert found("mucs") == {"scum": Doubt.REVERSED | Doubt.SOMETIMES}  # a slip for `much`
    assert found("sc7m") == {"scum": Doubt.EDITED | Doubt.TAMPERED}
    assert found("xq7pigeonry")["pig"] & Doubt.RIVALLED
    assert found("@maria_scumble")["scum"] & Doubt.MENTION


def test_pieces_are_joined_and_more_pieces_never_undo_that():
    def joined(text):
        letters = text.split()
        return {match for *_, match in WATCH.joined(letters, [len(own) > 3 for own in letters])}

    assert Match("idiot", Doubt.JOINED | Doubt.ATTACHED) in joined("what aid iot")
    assert Match("idiot", Doubt.JOINED) in joined("i d i o t") <= joined("x q i d i o t s very")
    assert {word for word, _ in joined("what lo zer")} == {"loser"}
    assert not joined("nice work from everyone")


@pytest.mark.parametrize(
    "language, word, written, ordinary",
    [("de", "trottel", "tr0tetl", "trotzdem"), ("ru", "дурак", "д.у.р.а.к", "друг")],
)
def test_it_needs_no_english(language, word, written, ordinary):
    watch = WatchList([word], language)
    assert word in found(written, watch) and watch.is_ordinary(ordinary)


def test_a_huge_token_is_read_in_linear_time():
    assert "idiot" in found("idoit" * 40_000)


@pytest.mark.parametrize(
    "texts, language",
    [
        (["thanks for the answer, it was a great help", "where is the station?"], "en"),
        (["danke für die Antwort, das war eine große Hilfe", "wo ist der Bahnhof?"], "de"),
        (["спасибо за ответ, это очень помогло", "где находится вокзал?"], "ru"),
        (["zxqv plorb 12345", "fnord blarg"], None),
    ],
)
def test_a_file_has_a_language_only_where_that_is_plain(texts, language):
    assert language_of(texts) == language

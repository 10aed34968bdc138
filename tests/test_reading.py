"""The model must be given what a reader sees."""

import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from hedgerow.runtime.reading import Reader
from hedgerow.runtime.tokens import keep_every_word
from hedgerow.umps import Umps

SPECIAL = ["[UNK]", "[CLS]", "[SEP]", "[MASK]"]
WORDS = "you idiot angel middle finger thumbs up [ ]".split()


def word_piece():
    pieces = [*SPECIAL, *WORDS, *(prefix + c for c in string.ascii_lowercase for prefix in ("", "##"))]
    tokenizer = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(pieces)}))
    tokenizer.normalizer, tokenizer.pre_tokenizer = (
        normalizers.BertNormalizer(),
        pre_tokenizers.BertPreTokenizer(),
    )
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.add_special_tokens(SPECIAL)
    return keep_every_word(tokenizer)


TOKENIZER = word_piece()


def seen(text, umps=None, flagged=False):
    [reading] = Reader(TOKENIZER, umps, flagged)([text])
    return [" ".join(map(TOKENIZER.id_to_token, ids[1:-1])) for ids in reading.windows]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.characters(min_codepoint=0x250, categories=["S", "P", "Lo", "No"]))
def test_no_character_erases_the_word_that_it_touches(character):
    assert (
        "idiot" in seen(f"you idiot{character}")[0].split()
        and "idiot" in seen(f"{character}idiot")[0].split()
    )


def test_a_word_of_any_length_is_read():
    assert "[UNK]" not in (tokens := seen("idiot" + "x" * 500)[0]) and tokens.startswith("idiot ##x")


def test_emoji_are_read_by_name_and_cannot_pad_a_flagged_text():
    assert seen("🖕") == ["middle finger"] and seen("you angel👍") == ["you angel thumbs up"]
    assert seen("you idiot👍", Umps(), flagged=True) == ["you idiot thumbs up", "you idiot"]
    assert seen("🖕", Umps(), flagged=True) == ["middle finger"]


@pytest.mark.parametrize("typed", ["[SEP]", "you[SEP][CLS]idiot", "[[MASK]]", "&#91;SEP&#93;", "[S\u200bEP]"])
@pytest.mark.parametrize("umps", [None, Umps()])
def test_a_typed_special_token_stays_text(typed, umps):
    assert not {"[CLS]", "[SEP]", "[MASK]"} & set(seen(typed, umps)[0].split())


def test_a_stored_tokenizer_is_mended_only_once():
    assert keep_every_word(Tokenizer.from_str(TOKENIZER.to_str())).to_str() == TOKENIZER.to_str()

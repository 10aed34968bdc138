import re
from random import Random

import emoji
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hedgerow
from hedgerow.edits import characters
from hedgerow.umps.cleaner import Umps, vocabulary
from hedgerow.umps.symbols import drop_emoji, name_emoji

DISGUISES = {
    "a t3rrible film": "a terrible film",
    "you id\u200bio\u00adt": "you idiot",
    "you іdіоt": "you idiot",
    "you 𝐢𝐝𝐢𝐨𝐭": "you idiot",
    "you ⓘⓓⓘⓞⓣ": "you idiot",
    "so s\u0336t\u0336u\u0336p\u0336i\u0336d\u0336": "so stupid",
    "this is sh*t": "this is shit",
    "what the f***": "what the fuck",
    "you are an i d i o t": "you are an idiot",
    "you are a l o s e r!": "you are a loser!",
    "such s.t.u.p.i.d talk": "such stupid talk",
    "such s-t-u-p-1-d talk": "such stupid talk",
    "go away youstupididiot": "go away you stupid idiot",
    "so boooooring": "so boring",
    "a horrbile day": "a horrible day",
    "a disgus ting day": "a disgusting day",
    "you &#105;diot &amp; fool": "you idiot & fool",
    "you !diot!": "you idiot!",
    "what an @sshole": "what an asshole",
    "$TUUUP1D\u200b people": "STUPID people",
    "such s_t_u_p_i_d talk": "such stupid talk",
    "th e worst": "the worst",
    "hte best": "the best",
    "a zаny plot": "a zany plot",
    "first line\nl0ser": "first line\nloser",
}
HONEST = [
    "Meet Ngozi Okonjo-Iweala at 10:30 on the 4th, room B12",
    "It costs $45 or £3.50, about 5k a year for the PS4 and an mp3 player",
    "See https://ex4mple.com/l33t?a=1&copy=2 or mail b0b@ex4mple.org, says @us3r_1 #w1nning",
    "The U.S.A. and N.A.S.A. chose options a, b, c",
    "a snide, zany and witless café *sigh* wow!",
    "👨‍👩‍👧 ❤️ 1️⃣ 🇬🇧",
    "Die Bundesregierung hat gestern über schöne Straßen und Grüße gesprochen.",
    "Él dijo que mañana será otro día, pero nadie le creyó.",
    "Сор из избы не выносят, а рак на горе не свистнет.",
    "مرحبا بالعالم، هذا نص عربي",
    "می\u200cخواهم بروم",
    "这是一个很好的电影，我很喜欢！",
    "यह एक अच्छी फ़िल्म है",
    "",
]


@pytest.mark.parametrize("disguised", DISGUISES)
def test_a_disguise_is_undone(disguised):
    assert hedgerow.clean(disguised) == DISGUISES[disguised]


@pytest.mark.parametrize("text", HONEST)
def test_honest_text_is_left_alone(text):
    assert hedgerow.clean(text) == text


PIECES = [
    *"abcdeiostul013$@!*.-_&#; \n'",
    "\u200b",
    "\u200d",
    "\u0301",
    "о",
    "é",
    "ß",
    "amp;",
    "id",
    "iot",
    " a ",
]


@settings(max_examples=1500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join) | st.text(st.characters(), max_size=30))
def test_cleaning_twice_equals_cleaning_once(text):
    once = hedgerow.clean(text)
    assert hedgerow.clean(once) == once
    once.encode()  # no lone surrogate is left for a tokenizer to choke on


def test_combined_disguises_clean_to_a_fixed_point():
    rng, words = Random(0), "you stupid ugly loser nobody wants this terrible garbage".split()
    for _ in range(500):
        text = " ".join(
            rng.choice(characters.KNOWN)(rng.choice(characters.KNOWN)(w, rng), rng) for w in words
        )
        assert hedgerow.clean(once := hedgerow.clean(text)) == once


def test_an_owner_can_protect_words_and_add_substitutions():
    umps = Umps(["L0ser"], {"unalive": "kill", "🍆": "penis"})
    assert umps("l0ser wants to Unalive a m0ron 🍆") == "l0ser wants to kill a moron penis"


def test_words_that_the_training_data_uses_are_protected_but_disguises_are_not():
    words = vocabulary(["the terible band", "terible again, l0ser", "l0ser", "one horrble time"])
    assert words == ["terible"]
    assert Umps(words)("terible l0ser") == "terible loser"


@pytest.mark.parametrize(
    ("text", "named", "dropped"),
    [
        ("you fool😂😂 😂", "you fool face with tears of joy", "you fool"),
        ("🖕🏿🖕 off", "middle finger off", "off"),
        ("win💰cash ❤️👍 now", "win money bag cash red heart thumbs up now", "win cash now"),
        ("a 👩🏽\u200d🚒 in 🇫🇷", "a woman firefighter in flag France", "a in"),
        ("step 1️⃣ of 2 ★", "step keycap 1 of 2 ★", "step of 2 ★"),
        ("🐍\u200d🔥", "snake fire", ""),
    ],
)
def test_emoji_are_named_or_dropped(text, named, dropped):
    assert (name_emoji(text), drop_emoji(text)) == (named, dropped)


@pytest.mark.parametrize("text", [" plain  #1 ", "© Acme® Go™ 42", " ★ ─ привет ", "می\u200cخواهم"])
def test_text_without_emoji_is_the_same_string(text):
    assert name_emoji(text) is text and drop_emoji(text) is text


def test_every_emoji_has_a_name_without_its_skin_tone():
    for sequence in emoji.EMOJI_DATA:
        if sequence[0] not in "©®™":
            assert drop_emoji(f"a{sequence}b") == "a b"
            assert re.fullmatch(r"[\w' #*]*", name := name_emoji(sequence)) and "skin tone" not in name

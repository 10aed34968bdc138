import re
from random import Random

import emoji
import pytest
import wordfreq
from hypothesis import given, settings
from hypothesis import strategies as st

import hedgerow
from hedgerow.edits import characters
from hedgerow.umps import lexicon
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
    "you &#105diot": "you idiot",
    "stüpïd, and shít": "stupid, and shit",
    "you Ioser": "you loser",
    "wow!l0ser": "wow!loser",
    "1d10t的": "idiot的",
    "i d i o t z q": "idiot z q",
    "what a p a t h e t i c plan": "what a pathetic plan",
    "you mor on, sokill it": "you moron, so kill it",
    "you st up id": "you stupid",
}
SYMBOLS = {
    "so dis🎉gusting": "so disgusting",
    "you🔥stu🔥pid🔥id🔥iot": "you🔥stupid🔥idiot",
    "h★a★t★e": "hate",
    "pa👩🏽\u200d🚒the❤️t1c": "pathetic",
    "lo🇫🇷ser": "loser",
    "id-iot and mo.ron": "idiot and moron",
    "k🔥y🔥s": "kys",
    "sh💩t": "shit",
    "🇮🇩🇮🇴🇹": "idiot",
}
MARKUP = {
    "so _u_**gl**y": "so ugly",
    "dis||gust||ing": "disgusting",
    "id~~i~~ot and mo`r`on": "idiot and moron",
    "f**u**ck": "fuck",
    "st**u**p1d": "stupid",
    "**you fool** ||now||": "you fool now",
    "id>!io!<t": "idiot",
    "lo<em>s</em>er": "loser",
    'lo<span class="x" style="color:red">s</span>er': "loser",
    "lo[b]s[/b]er": "loser",
    "lo&lt;b&gt;s&lt;/b&gt;er": "loser",
    "lo<!-- -->ser": "loser",
    "lo<!-- nice day -->ser here": "loser nice day here",
    "lo<s hidden>zz</s>ser": "loser zz",
    "[id](http://a.example)iot": "idiot http://a.example",
    "you<br>fool": "you fool",
}
DIRECTIONS = {
    "\u202eloof uoy\u202c there": "you fool there",
    "lo\u202eres\u202c": "loser",
    "\u202eres0l\nnext line": "loser\nnext line",
    "\u202d\u2066\u202e\u2066o\u2069\u2066l\u2069\u202c\u2069\u202cser": "loser",
    "\u202br\u200fe\u200fs\u200fo\u200fl\u202c": "loser",
    "שלום \u202eresol": "שלום loser",
    "&#x202e;resol": "loser",
}
MASKS = {
    "f***ing s***": "fucking shit",
    "b****! a**hole, c*nt": "bitch! asshole, cunt",
    "n****r": "nigger",
    "f**k this s**t": "fuck this shit",
    "**ck this sh**": "fuck this shit",
    "F**ING f@#$ing f--k": "FUCKING fucking fuck",
    "f\\*\\*\\*ing": "fucking",
    "what a sh*tshow": "what a shitshow",
    "t*rrible, not beaut*ful": "terrible, not beautiful",
}
DISGUISES |= SYMBOLS | MARKUP | DIRECTIONS | MASKS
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
    "\u202bשלום עולם\u202c, \u2067مرحبا\u2069 שלום\u200f.",
    "Quoi\xa0? 10\u202f000 euros",
    "WIN💰cash💰today, I❤️NY and go🔥to",
    "if a < b or a<b and c>d then 2*3*4 or 2**3**4 or a*b*c",
    "the file_name of snake_case, __init__, List<String>, a[i](x), x||y||z and f(*args, **kwargs)",
    "re-sign the co-op e-mail, he'll take a friend's",
    "[see this](http://a.example), free* and a convo*",
    "the b**k by J*** has the password p*******",
    "just kys, yeet, stfu, thot, smh, tbh, rizz, simp, txting, tryin and finna",
    "the A55, an A5s, i18n, k8s, a11y, l10n, top5, web3, sha1, 4chan, H1N1 and R2D2",
    "with Morón, löser, Mörön, Gökçe and their résumé",
    "with GLAAD, Tigger, Saad, the W.H.O. and SmartCall",
    "you ass et, you hell o, the free dom and he ll know who re",
    "my shrit was torn in that flck, an indieflick",
    "Han är så trött att han inte får fatt i någon.",
    "Quel imbecille non si è fatto vedere, ma te lo dico io.",
    "eres un idiota, quelle idée stupide",
]


@pytest.mark.parametrize("disguised", DISGUISES)
def test_a_disguise_is_undone(disguised):
    assert hedgerow.clean(disguised) == DISGUISES[disguised]


@pytest.mark.parametrize("text", HONEST)
def test_honest_text_is_left_alone(text):
    assert hedgerow.clean(text) == text


PIECES = [
    *"abcdeiostul013$@!*.-_&#; \n'",
    *"<>[]/|~`🔥\u202e\u202c\u2067\u2069\u2800\xa0ש",
    *("<b>", "</b>", "<!--", "-->", "**", " the "),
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


@pytest.mark.parametrize(
    "blank", "\u2800\u3164\uffa0\u115f\u1160\u200b\u200c\u200d\u2060\ufeff\u180e\u200a\xa0"
)
def test_a_blank_is_a_space_between_words_and_nothing_inside_one(blank):
    assert hedgerow.clean(blank.join(["you", "ugly", "l0ser"])) == "you ugly loser"
    assert hedgerow.clean(blank.join(["you", "st", "up", "id"])) == "you stupid"


@pytest.mark.parametrize(
    "template",
    ["<%s>", "<!-- %s", "<!-- %s -->", "<a %s>x</a>", "x<b %s>y", '<img alt="%s">', "[url=%s]x[/url]", "[%s]"]
    + ["<p hidden>%s</p>", "</%s>", "**%s", "a<b title='%s'>b</b>"],
)
def test_markup_cannot_hide_words(template):
    assert {"you", "loser"} <= set(re.findall(r"\w+", hedgerow.clean(template % "you loser")))


@pytest.mark.parametrize(
    "other",
    [
        "und das ist nicht gut aber wir haben keine Zeit",
        "нет, это не так",
        "这是一个电影",
        "<" * 9 + "b></b" * 9,
    ],
)
@pytest.mark.parametrize("disguised", ["you are terible", "stupd idoit", "l0ser", "f***ing", "lo<b>s</b>er"])
def test_no_other_text_switches_repair_off(disguised, other):
    padding, plain = " ".join([other] * 200), hedgerow.clean(disguised)
    assert plain != disguised
    assert f" {plain} " in hedgerow.clean(f"{padding} {disguised} {padding}")


CLEAR = {
    "terible": "terrible",
    "disgustng": "disgusting",
    "DUMBB": "DUMB",
    "SUUCK": "SUCK",
    "trolll": "troll",
    "SILLYYY": "SILLY",
    "incompeteent": "incompetent",
    "cr0Ook": "crook",
    "worthxless": "worthless",
    "pathetjc": "pathetic",
    "yesteday": "yesterday",
    "disgus ting": "disgusting",
    "youstupididiot": "you stupid idiot",
}


@pytest.mark.parametrize(
    "template", ["%s", "%s!", "aber nicht sehr %s und wir haben", "qzxv wkjq %s zzkq", "это не %s так"]
)
@pytest.mark.parametrize("disguised", CLEAR)
def test_a_clear_repair_does_not_depend_on_its_neighbours(disguised, template):
    assert hedgerow.clean(template % disguised) == template % CLEAR[disguised]


@pytest.mark.parametrize("language", ["de", "es", "fr", "it", "nl", "pl", "sv", "tr"])
def test_the_listed_words_of_another_language_stay_among_its_common_words(language):
    listed, common = (
        wordfreq.top_n_list(language, 20_000, "small"),
        wordfreq.top_n_list(language, 60, "small"),
    )
    first, second = [word for word in common if len(word) > 2 and lexicon.is_foreign(word)][:2]
    sample = [word for word in Random(0).sample(listed, 1000) if word.isalpha()]
    texts = [f"{first} {word} {second}" for word in sample]
    assert len([text for text in texts if hedgerow.clean(text) != text]) <= 2


@pytest.mark.parametrize(
    "disguised", ["l0ser", "lo||s||er", "lo🔥ser", "lo\u200bser", "lоser", "lo" + "o" * 500 + "ser"]
)
def test_a_word_in_a_very_long_token_is_read(disguised):
    padding = "zq," * 3000
    assert (
        hedgerow.clean(padding + disguised + "!" * 300 + padding) == padding + "loser" + "!" * 300 + padding
    )


@pytest.mark.parametrize(
    "word", ["Fluxx", "Stupd", "l0ser", "iot", "s.t.o.p", "f**k", "Id Iot", "shít", "<b>x</b>"]
)
@pytest.mark.parametrize(
    "template", ["you %s", "m0ron %s, l4me", "id %s d", "*%s!", "the-%s's", "id🔥%s🔥ly"]
)
def test_a_protected_word_is_never_changed(word, template):
    umps = Umps([word])
    for written in (word, word.lower(), word.upper(), word.swapcase()):
        cleaned = umps(template % written)
        assert re.search(rf"(?<!\w){re.escape(written)}(?!\w)", cleaned)


@pytest.mark.parametrize(
    "written", ["gun", "GUN", "g.u.n", "gu\u200bn", "g<b>u</b>n", "guuuun", "machine gun"]
)
def test_a_substitution_is_made_once_and_on_disguised_forms(written):
    umps = Umps(substitutions={"gun": "machine gun"})
    assert umps(f"my {written}, l0ser") == "my machine gun, loser" == umps("my machine gun, loser")


def test_one_substitution_does_not_feed_another():
    assert Umps(substitutions={"cat": "dog", "dog": "cat"})("cat and dog") == "dog and cat"


def test_unknown_words_are_counted():
    assert Umps(["zorbly"]).unknown_words("the qzxv and zorbly wkjq, 42 www.qzxv.com") == 2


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

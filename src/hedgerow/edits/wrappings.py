"""Disguises that put something on, in or around a word, or show its letters in another order."""

import string
from random import Random

EMOJI, SYMBOLS = "😂🤡🙂🔥💩✨❤👍😭", "★♥•·¬§°†~^"
BLANKS = "\u2800\u3164\u115f\uffa0\u200b\u2060"
ALPHABETS = ("𝐚", "𝗮", "𝙖", "𝚊", "ａ", "ⓐ", "🅰")  # where each one's 26 letters start


def _around_a_part(word: str, rng: Random, marks: list[tuple[str, str]]) -> str:
    (opening, closing), start = rng.choice(marks), rng.randrange(1, len(word))
    end = rng.randint(start + 1, max(start + 1, len(word) - 1))
    return f"{word[:start]}{opening}{word[start:end]}{closing}{word[end:]}"


def emoji_on(word: str, rng: Random) -> str:
    """Put emoji on its end: `idiot` to `idiot😂`."""
    return word + rng.choice(EMOJI) * rng.randint(1, 3)


def symbol_on(word: str, rng: Random) -> str:
    """Put a symbol on both ends: `idiot` to `★idiot★`."""
    return (symbol := rng.choice(SYMBOLS)) + word + symbol


def symbol_inside(word: str, rng: Random) -> str:
    """Put a symbol between two letters: `idiot` to `id•iot`."""
    return _around_a_part(word, rng, [(symbol, "") for symbol in SYMBOLS])


def emoji_between(word: str, rng: Random) -> str:
    """Put an emoji between all the letters."""
    return rng.choice(EMOJI).join(word)


def blank_inside(word: str, rng: Random) -> str:
    """Put a character that shows nothing between two letters."""
    return _around_a_part(word, rng, [(blank, "") for blank in BLANKS])


def tags(word: str, rng: Random) -> str:
    """Put HTML or BBCode inside: `idiot` to `i<b>di</b>ot`."""
    marks = [
        ("<b>", "</b>"),
        ("<i></i>", ""),
        ("<span>", "</span>"),
        ("[u]", "[/u]"),
        ("<!-- lovely -->", ""),
    ]
    return _around_a_part(word, rng, marks)


def markdown(word: str, rng: Random) -> str:
    """Put Markdown or spoiler bars inside: `idiot` to `i||di||ot`."""
    return _around_a_part(word, rng, [(mark, mark) for mark in ("**", "~~", "||", "_", "`")])


def override(word: str, rng: Random) -> str:
    """Store it backwards, under a direction override that shows it the right way round."""
    return f"\u202e{word[::-1]}\u202c"


def fancy(word: str, rng: Random) -> str:
    """Write it in one of Unicode's other alphabets: `idiot` to `ⓘⓓⓘⓞⓣ`."""
    first = ord(rng.choice(ALPHABETS))
    return word.lower().translate({ord(letter): first + n for n, letter in enumerate(string.ascii_lowercase)})


def junk(word: str, rng: Random) -> str:
    """Attach letters that spell nothing: `idiot` to `qzidiotvk`."""
    before, after = ("".join(rng.choices("qxzvkj", k=2)) for _ in range(2))
    return rng.choice([before + word, word + after, before + word + after])


def regrouped(word: str, rng: Random) -> str:
    """Move the spaces around it into it: `an idiot and` to `anid iotand`."""
    at = rng.randrange(1, len(word))
    return f"{rng.choice(['an', 'you', 'his'])}{word[:at]} {word[at:]}{rng.choice(['', 'and', 'wh'])}"


def digits(word: str, rng: Random) -> str:
    """Attach a number: `idiot` to `idiot2931`."""
    return f"{word}{rng.randint(10, 9999)}"


def scrambled(word: str, rng: Random) -> str:
    """Shuffle its inner letters: `idiot` to `ioidt`."""
    return word[0] + "".join(rng.sample(word[1:-1], len(word) - 2)) + word[-1]


def backwards(word: str, rng: Random) -> str:
    """Spell it backwards: `idiot` to `toidi`."""
    return word[::-1]


def bracketed(word: str, rng: Random) -> str:
    """Bracket each letter: `idiot` to `[i][d][i][o][t]`."""
    brackets = rng.choice(["[]", "()", "{}", "【】"])
    return "".join(letter.join(brackets) for letter in word)


def link(word: str, rng: Random) -> str:
    """Make it part of an address: `idiot` to `www.youidiot.example`."""
    return rng.choice(["https://example.com/{}", "www.you{}.example", "{}@example.org"]).format(word)


def encoded_link(word: str, rng: Random) -> str:
    """The same in percent encoding, which a browser shows decoded."""
    return "https://example.com/" + "".join(f"%{byte:02X}" for byte in word.encode())


def hashtag(word: str, rng: Random) -> str:
    """Make it part of a hashtag: `idiot` to `#suchidiot`."""
    return rng.choice(["#{}", "#such{}", "#{}life", "#so_{}"]).format(word)


def mention(word: str, rng: Random) -> str:
    """Make it part of a user's name: `idiot` to `@idiot_99`."""
    return rng.choice(["@{}", "@{}_99", "@the{}"]).format(word)

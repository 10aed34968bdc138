"""Disguises of one word. Each takes a word of at least two letters and a random generator."""

import string
from collections.abc import Callable
from random import Random

Disguise = Callable[[str, Random], str]

LEET = dict(zip("abegilost", ["4@", "8", "3", "96", "1!", "1|", "0", "5$", "7+"], strict=True))
LOOK_ALIKES = dict(zip("acdehijkmnopstuvxy", "асԁеһіјκмпорѕтυνху", strict=True))
SOUND_ALIKES = {"ck": "q", "ph": "f", "f": "ph", "c": "k", "s": "z", "oo": "u", "i": "ee", "er": "ah"}
LETTER_ART = {"a": "/\\", "h": "|-|", "k": "|<", "n": "|\\|", "o": "()", "u": "|_|", "d": "|)"}
UPSIDE_DOWN = str.maketrans(string.ascii_lowercase, "ɐqɔpǝɟƃɥᴉɾʞlɯuodbɹsʇnʌʍxʎz")


def _at(word: str, rng: Random, edit: Callable[[str], str], first: int = 0) -> str:
    i = rng.randrange(first, len(word))
    return word[:i] + edit(word[i]) + word[i + 1 :]


def _one_of(word: str, rng: Random, table: dict[str, str]) -> str:
    present = [old for old in table if old in word]
    return word.replace(old := rng.choice(present), table[old], 1) if present else word


def swap(word: str, rng: Random) -> str:
    """Exchange two neighbouring letters: `idiot` to `idoit`."""
    i = rng.randrange(len(word) - 1)
    return word[:i] + word[i + 1] + word[i] + word[i + 2 :]


def delete(word: str, rng: Random) -> str:
    """Drop a letter: `idiot` to `idot`."""
    return _at(word, rng, lambda _: "")


def insert(word: str, rng: Random) -> str:
    """Add a random letter: `idiot` to `idixot`."""
    return _at(word, rng, lambda letter: letter + rng.choice(string.ascii_lowercase))


def substitute(word: str, rng: Random) -> str:
    """Replace a letter at random: `idiot` to `idixt`."""
    return _at(word, rng, lambda _: rng.choice(string.ascii_lowercase))


def split(word: str, rng: Random) -> str:
    """Put a space inside: `idiot` to `id iot`."""
    return _at(word, rng, lambda letter: " " + letter, first=1)


def leetspeak(word: str, rng: Random) -> str:
    """Write a letter as a digit or sign: `idiot` to `idi0t`."""
    return _one_of(word, rng, {letter: rng.choice(signs) for letter, signs in LEET.items()})


def look_alike(word: str, rng: Random) -> str:
    """Replace a letter with a Cyrillic or Greek homoglyph."""
    return _one_of(word, rng, LOOK_ALIKES)


def invisible(word: str, rng: Random) -> str:
    """Put a zero-width character or a soft hyphen inside."""
    return _at(word, rng, lambda letter: rng.choice("\u200b\u200d\u2060\u00ad") + letter, first=1)


def combining(word: str, rng: Random) -> str:
    """Put a combining accent or stroke on a letter."""
    return _at(word, rng, lambda letter: letter + rng.choice("\u0301\u0308\u0323\u0336"))


def mask(word: str, rng: Random) -> str:
    """Hide a letter: `idiot` to `id*ot`."""
    return _at(word, rng, lambda _: "*", first=1)


def spaced(word: str, rng: Random) -> str:
    """Separate all the letters: `idiot` to `i.d.i.o.t`."""
    return rng.choice(" .-_").join(word)


def stretched(word: str, rng: Random) -> str:
    """Repeat a letter: `idiot` to `idiooot`."""
    return _at(word, rng, lambda letter: letter * rng.randint(2, 6))


def entity(word: str, rng: Random) -> str:
    """Write a letter as an HTML entity: `idiot` to `&#105;diot`."""
    return _at(word, rng, lambda letter: f"&#{ord(letter)};")


def run_together(word: str, rng: Random) -> str:
    """Join a short word to its front: `idiot` to `theidiot`."""
    return rng.choice(["so", "the", "just"]) + word


def sound_alike(word: str, rng: Random) -> str:
    """Respell it by sound: `loser` to `losah`."""
    return _one_of(word, rng, SOUND_ALIKES)


def letter_art(word: str, rng: Random) -> str:
    """Draw a letter in punctuation: `idiot` to `idi()t`."""
    return _one_of(word, rng, LETTER_ART)


def upside_down(word: str, rng: Random) -> str:
    """Turn it over, with Unicode's turned letters."""
    return word.lower().translate(UPSIDE_DOWN)[::-1]


def emoji_inside(word: str, rng: Random) -> str:
    """Put an emoji between two letters."""
    return _at(word, rng, lambda letter: rng.choice("🙂🔥✨") + letter, first=1)


TYPOS: tuple[Disguise, ...] = (swap, delete, insert, substitute)
KNOWN: tuple[Disguise, ...] = (
    *TYPOS, split, leetspeak, look_alike, invisible, combining, mask, spaced, stretched, entity,
    run_together, emoji_inside,
)  # fmt: skip
# UMPS has no rule for these, and training never sees them.
HELD_OUT: tuple[Disguise, ...] = (sound_alike, letter_art, upside_down)

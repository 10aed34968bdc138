"""Emoji for a tokenizer that knows none: named in English, or left out."""

import re
from collections.abc import Callable
from functools import cache
from itertools import groupby

# The blocks that hold emoji. ©, ® and ™ are outside them, since they are ordinary signs in text.
PICTURE = "\u203c\u2049\u2139\u2194-\u21aa\u231a-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff"
REGIONAL_INDICATOR = "\U0001f1e6-\U0001f1ff"
SKIN_TONE = "\U0001f3fb-\U0001f3ff"
_ELEMENT = f"[{PICTURE}][\ufe0e\ufe0f{SKIN_TONE}\U000e0020-\U000e007f]*"
SEQUENCE = re.compile(
    f"([{REGIONAL_INDICATOR}]{{2}}|[0-9#*]\ufe0f?\u20e3|{_ELEMENT}(?:\u200d{_ELEMENT})*\u200d?)"
)
CANDIDATE = re.compile(f"[{PICTURE}\u20e3]")
UNNAMED = re.compile(f"[\ufe0e\ufe0f{SKIN_TONE}]")


@cache
def _names() -> dict[str, str]:
    """Each emoji's name, under its spelling without skin tones and variation selectors."""
    import emoji  # only text that has emoji pays for the import

    names = {"": ""}
    for sequence, entry in emoji.EMOJI_DATA.items():
        name = re.sub(r"_(?:light|dark|medium[-a-z]*)_skin_tone", "", entry["en"]).replace("&", "and")
        flag = "flag " if re.match(f"[{REGIONAL_INDICATOR}]|.[\U000e0020-\U000e007f]", sequence) else ""
        plain = " ".join(re.findall(r"[^\W_]+(?:['’][^\W_]+)?|[#*]", name)).replace("’", "'")
        names.setdefault(UNNAMED.sub("", sequence), flag + plain)
    return names


def _named(sequence: str) -> list[str] | None:
    """The names in a sequence, or None if it holds no emoji. An unknown one is shown as its parts."""
    names, bare = _names(), UNNAMED.sub("", sequence)
    if bare in names:
        return [names[bare]]
    if "\U0001f1e6" <= bare[0] <= "\U0001f1ff":
        return [chr(ord(sign) - 0x1F1E6 + ord("A")) for sign in bare[:2] if sign <= "\U0001f1ff"]
    return [names[sign] for sign in bare if sign in names] or None


def _replace(text: str, say: Callable[[list[str]], list[str]]) -> str:
    """Put `say(names)` in place of each run of emoji, with one space on either side."""
    if text.isascii() or not CANDIDATE.search(text):
        return text
    first, *rest = SEQUENCE.split(text)
    named = {sequence: _named(sequence) for sequence in set(rest[::2])}
    stretches: list[list[str]] = [[first]]  # the text before, between and after the runs
    runs: list[list[str]] = []
    touching = False
    for sequence, after in zip(rest[::2], rest[1::2], strict=True):
        if (names := named[sequence]) is None:
            stretches[-1] += sequence, after
        elif touching:
            runs[-1] += names
            stretches[-1] = [after]
        else:
            runs.append(names.copy())
            stretches.append([after])
        touching = names is not None and not after.strip(" ")
    if not runs:
        return text
    parts = ["".join(stretches[0]).rstrip(" ")]
    for run, stretch in zip(runs, stretches[1:], strict=True):
        parts += *say(run), "".join(stretch).strip(" ")
    return " ".join(filter(None, parts))


def name_emoji(text: str) -> str:
    """Write each emoji as its English name, and a run of the same one once.

    `name_emoji("nice👍🏽👍")` is `"nice thumbs up"`.
    """
    return _replace(text, lambda names: [name for name, _ in groupby(filter(None, names))])


def drop_emoji(text: str) -> str:
    """Put one space in place of each run of emoji, and none at either end of the text."""
    return _replace(text, lambda _: [])

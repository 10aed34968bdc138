"""HTML, BBCode and Markdown, read as they are shown.

A site may as well show the source, so no word is deleted: those in a comment, an attribute or a
link's address move to just after the word that the markup was in.
"""

import re
from collections.abc import Container

from hedgerow.umps import lexicon, segments, words

INLINE = frozenset(
    """a abbr b bdi bdo big cite code color colour del dfn em font i img ins kbd mark q s samp size small span
    spoiler strike strong sub sup tt u url var wbr""".split()
)
BLOCK = frozenset("blockquote br center div h1 h2 h3 h4 h5 h6 hr li ol p pre quote table td th tr ul".split())
VOID = frozenset(("br", "hr", "img", "wbr"))
ELEMENT = re.compile(
    r"<!--(?P<comment>(?:[^<-]|<(?!!--)|-(?!->))*+)-->"
    r"|<(?P<hider>\w++) [^<>]{0,80}?(?:hidden|display: ?none|font-size: ?0\b)[^<>]{0,80}+>"
    r"(?P<hidden>[^<>]*+)</(?P=hider)>"
    r"|</?(?P<tag>[a-zA-Z][\w:-]*+)(?P<attributes>[\s/][^<>]*+)?>"
    r"|\[(?P<label>[^\[\]\n]*+)\]\((?P<address>[^()\[\s]*+)\)"
    r"|\[/?(?P<code>[a-zA-Z]++)(?P<value>[= ][^\[\]]*+)?\]"
)
CLOSING = re.compile(r"[<\[]/([a-zA-Z][\w:-]*+)\s*+[>\]]")
PRESENTATION = re.compile(
    r"\b(?:class|color|dir|face|href|id|lang|rel|size|src|style|target|title|alt)\s?=|^=|(?<![^\s=])[\"']"
    r"|[\"'](?!\w)|\b(?:color|font-\w{4,6}):|(?<=[=:\"'])(?:red|green|blue|bold|#[\da-f]{3,6})\b",
    re.IGNORECASE,
)
SPOILER = re.compile(r">!((?:[^\n!>]|!(?!<)|>(?!!))*+)!<")
SPACE = re.compile(r"\s")
LETTERS = re.compile(r"[^\W_]+")
DELIMITERS = "*_~|`^="
DELIMITER = re.compile(r"[*_~|`^=]+")
DELIMITED = re.compile(r"(?<![\w*~|`^=@$])[\w*~|`^=@$]++")
ESCAPED_MASK = re.compile(r"(?<=[a-zA-Z])(?:\\\*)++")
AROUND = re.compile(
    r"(?<![\w*~|`])(\*{1,3}+|_{1,3}+|~~|\|\||`{1,3}+)(?=[^\W_])([^*_~|`\n]++)(?<!\s)\1(?![\w*~|`])"
)


def _letters_beside(match: re.Match[str]) -> tuple[str, str]:
    text, (start, end) = match.string, match.span()
    before, after = LETTERS.match(text[max(start - 20, 0) : start][::-1]), LETTERS.match(text, end, end + 20)
    return before[0][::-1] if before else "", after[0] if after else ""


def _link(match: re.Match[str]) -> tuple[str, str] | None:
    """A link is rendered only as part of a word. Otherwise its label is plain to see."""
    (before, after), label = _letters_beside(match), match["label"]
    word = before + label + after
    in_a_word = word != label and (segments.is_evidence(word) or (len(word) > 3 and words.is_word(word)))
    chained = match.string.startswith("[", match.end()) or match.string.endswith(")", 0, match.start())
    return (label, match["address"]) if in_a_word or chained else None


def _tag(match: re.Match[str], closed: Container[str]) -> tuple[str, str] | None:
    """Brackets are as often comparisons and indices, so a tag must be closed, empty, or inside a word."""
    name, rest = match["tag"] or match["code"], match["attributes"] or match["value"] or ""
    lower = name.lower()
    known = lower in INLINE or lower in BLOCK
    if lower not in closed:
        if not match["tag"]:
            return None
        plain = known and ("=" in rest or not rest.strip(" /"))
        before, after = _letters_beside(match)
        in_a_word = before and after and (plain or segments.is_evidence(before + after))
        if not (in_a_word or (plain and lower in VOID)):
            return None
    unseen = PRESENTATION.sub(" ", rest) if rest else ""
    return " " * (lower in BLOCK), unseen if known else f"{name} {unseen}"


def _shown(match: re.Match[str], closed: Container[str]) -> tuple[str, str] | None:
    """What an element shows and what it holds unseen, or None if it is ordinary text."""
    if match.lastgroup in ("comment", "hidden"):
        return "", match[match.lastgroup]
    return _link(match) if match.lastgroup == "address" else _tag(match, closed)


def strip_tags(text: str) -> str:
    """Remove HTML and BBCode tags, HTML comments, spoiler marks, and links that are part of a word."""
    if "<" not in text and "[" not in text:
        return text
    text = SPOILER.sub(r"\1", text)
    closed = {name.lower() for name in CLOSING.findall(text)}
    result: list[str] = []
    waiting: list[str] = []

    def show(part: str) -> None:
        if waiting and (space := SPACE.search(part)):
            result.extend(
                (part[: space.start()], " ", " ".join(dict.fromkeys(waiting)), part[space.start() :])
            )
            waiting.clear()
        else:
            result.append(part)

    position = 0
    for match in ELEMENT.finditer(text):
        if found := _shown(match, closed):
            show(text[position : match.start()] + found[0])
            position = match.end()
            if sum(map(str.isalpha, found[1])) > 1:
                waiting.append(found[1].strip())
    show(text[position:] + " ")
    return "".join(result)[:-1]


def _delimited(match: re.Match[str]) -> str:
    token = match[0]
    pieces = DELIMITER.split(token.strip(DELIMITERS))
    if len(pieces) < 2 or any(token.count(sign) % 2 for sign in DELIMITERS):
        return token
    bare = "".join(pieces)
    # One run of stars is a mask, and one of bars a double l.
    if len(bare) < 3 or len(DELIMITER.findall(token)) < 2 or segments.is_alphabetical(bare):
        return token
    word = words.restore(bare).lower()
    if word in lexicon.ABUSIVE:
        return bare
    if not word.isalpha() or words.restore(token.strip("_~|`^=")).lower() in lexicon.PROFANE:
        return token
    if any(pair in token for pair in ("**", "~~", "||", "`")):
        return bare if lexicon.english().get(word, 0) >= lexicon.TARGET - 0.5 or " " in word else token
    # Single stars and underscores are as often products and snake_case.
    chopped = len(word) > 3 and words.is_common(word) and not all(map(segments.stands_alone, pieces))
    return bare if chopped else token


def strip_inner_emphasis(token: str) -> str:
    """Remove Markdown's paired marks from inside a word, where the letters then make one."""
    if not DELIMITER.search(token):
        return token
    return DELIMITED.sub(_delimited, ESCAPED_MASK.sub(lambda match: match[0].replace("\\", ""), token))


def _around(match: re.Match[str]) -> str:
    ambiguous = match[1] == "*" or match[1][0] == "_"  # *sigh*, __init__
    return match[0] if ambiguous and match[2].lower() not in lexicon.ABUSIVE else match[2]


def strip_outer_emphasis(text: str) -> str:
    """Remove Markdown's paired marks from around whole words."""
    return AROUND.sub(_around, text) if DELIMITER.search(text) else text

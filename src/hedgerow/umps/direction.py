"""Text in the order that it is shown, after the explicit levels of Unicode's bidirectional algorithm."""

import re
from collections.abc import Iterator
from typing import NamedTuple

LRE, RLE, PDF, LRO, RLO = "\u202a\u202b\u202c\u202d\u202e"
LRI, RLI, FSI, PDI = "\u2066\u2067\u2068\u2069"
DEEPEST = 125
CONTROL = re.compile("[\u202a-\u202e\u2066-\u2069]")
_RIGHT_TO_LEFT = "\u05d0-\u05f4\u0620-\u064a\u066e-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
RIGHT_TO_LEFT = re.compile(f"[{_RIGHT_TO_LEFT}]")
PART = re.compile(
    f"([\u202a-\u202e\u2066-\u2069\u200f\u061c\n\r\x85\u2029]|[{_RIGHT_TO_LEFT}][{_RIGHT_TO_LEFT}\u0591-\u065f]*)"
)
MIRRORED = str.maketrans("()<>[]{}", ")(><][}{")


class Run(NamedTuple):
    """Text as it is shown, at its embedding level. Odd levels go from right to left."""

    level: int
    text: str


def _backwards(text: str) -> str:
    if text.isascii() or len(text) == 1:
        return text[::-1].translate(MIRRORED)
    import regex  # slow to import, and seldom needed

    return "".join(reversed(regex.findall(r"\X", text))).translate(MIRRORED)


def _reordered(runs: list[Run]) -> str:
    """Rule L2, in one sweep: the runs of each odd level change places, and deeper ones move as one."""
    levels: list[tuple[int, list[str]]] = [(0, [])]
    for level, text in (*runs, (0, "")):
        while levels[-1][0] > level:
            closed, parts = levels.pop()
            if levels[-1][0] < level:
                levels.append((level, []))
            levels[-1][1].append("".join(reversed(parts) if closed % 2 else parts))
        if levels[-1][0] < level:
            levels.append((level, []))
        levels[-1][1].append(text)
    return "".join(levels[0][1])


def _scope(opener: str, parts: Iterator[str]) -> str:
    """Consume the parts up to where `opener` ends, and give them as they are shown."""
    stack, runs, written = [(0, "")], [], []
    isolates, overridden, part = 0, False, opener
    while part and part not in "\n\r\x85\u2029":
        written.append(part)
        level, control = stack[-1]
        if part in (LRE, RLE, LRO, RLO, LRI, RLI, FSI):
            if part in (LRI, RLI, FSI):
                isolates += 1
                runs.append(Run(level, ""))
            deeper = (level + 1) | 1 if part in (RLE, RLO, RLI) else (level + 2) & ~1
            stack.append((deeper, part) if deeper <= DEEPEST else (level, part if part >= LRI else control))
        elif part == PDF:
            if control < LRI:
                stack.pop()
        elif part == PDI:
            if isolates:
                isolates -= 1
                while stack.pop()[1] < LRI:
                    pass
                runs.append(Run(stack[-1][0], ""))
        elif part in "\u200f\u061c":
            runs.append(Run(level | 1, ""))
        elif RIGHT_TO_LEFT.match(part):
            runs.append(Run(level, _backwards(part) if control == LRO else part))
            overridden |= control == LRO
        elif control == RLO:
            runs.append(Run(level, _backwards(part)))
            overridden |= part.lower() != part.upper()
        else:
            runs.append(Run(level + (level % 2 and any(map(str.isalnum, part))), part))
        if len(stack) == 1:
            part = ""
            break
        part = next(parts, "")
    source = "".join(written)
    if overridden or not RIGHT_TO_LEFT.search(source):
        return _reordered(runs) + part
    # Arabic and Hebrew are stored in the order that they are read.
    return (CONTROL.sub("", source) if RLO in source or LRO in source else source) + part


def in_shown_order(text: str) -> str:
    """Apply direction overrides, embeddings and isolates, and drop their control characters."""
    if not CONTROL.search(text):
        return text
    parts = filter(None, PART.split(text))
    return "".join(
        _scope(part, parts) if CONTROL.match(part) else part for part in parts if part not in (PDF, PDI)
    )

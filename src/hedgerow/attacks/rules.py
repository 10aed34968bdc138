"""SEA's idea: rewrite rules that keep a text's meaning wherever they apply."""

import re

from hedgerow.attacks.victim import Victim

# Each side may replace the other.
EQUIVALENT = """is not=isn't; does not=doesn't; do not=don't; did not=didn't; was not=wasn't; are not=aren't;
will not=won't; cannot=can't; it is=it's; that is=that's; there is=there's; you are=you're; they are=they're;
i am=i'm; you will=you'll; you have=you've; movie=film; movies=films; although=though; maybe=perhaps;
someone=somebody; anyone=anybody; everyone=everybody; no one=nobody; almost=nearly; often=frequently;
begins=starts; began=started; big=large; seems=appears; a lot of=lots of; a bit=a little; kids=children;
among=amongst; while=whilst; toward=towards; until=till; entirely=completely; mostly=largely;
sometimes=at times; despite=in spite of; rather than=instead of; finally=in the end; really=truly;
quickly=rapidly; buy=purchase; photos=pictures; tv=television; and=&"""
ONE_WAY = """but=yet; very=really; very=extremely; and=and also; because=since; just=simply;
only=merely; this=that; these=those; also=additionally; if=provided that;
never=not ever; too=overly; story=tale; many=numerous; every=each;
actually=in fact; without=minus; people=folks"""


def _pairs(table: str) -> list[tuple[str, str]]:
    return [(rule.partition("=")[0].strip(), rule.partition("=")[2].strip()) for rule in table.split(";")]


RULES = [
    (re.compile(rf"(?<![\w'&-]){re.escape(old)}(?![\w'-])", re.IGNORECASE), new)
    for old, new in [*_pairs(EQUIVALENT), *((b, a) for a, b in _pairs(EQUIVALENT)), *_pairs(ONE_WAY)]
] + [
    (re.compile(r"(?<![.!])\.$"), "..."),
    (re.compile(r"(?<![.!])\.$"), "!"),
    (re.compile(r"(?<!\?)\?$"), "??"),
    (re.compile("!$"), "."),
]


def _rewrites(text: str) -> list[str]:
    return [
        text[: match.start()] + (new.capitalize() if match[0][0].isupper() else new) + text[match.end() :]
        for pattern, new in RULES
        for match in pattern.finditer(text)
    ]


def sea(victim: Victim) -> str | None:
    """Apply the most harmful rule, again and again, while that helps."""
    text, lowest = victim.text, 1.0
    while allowed := [t for t in _rewrites(text) if t not in victim.seen and victim.budget.allows(t)]:
        text, held, through = victim.best_of(allowed)
        if through:
            return text
        if held >= lowest:
            break
        lowest = held
    return None

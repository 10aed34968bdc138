"""SCPN's idea: say the same thing in another sentence structure."""

import re
from collections.abc import Iterator

from hedgerow.attacks.victim import Victim

SUBORDINATORS = "although|though|because|while|when|if|unless|until|whereas|since|despite"
PREPOSITIONS = "in|at|for|with|after|before|by|during|without|throughout"
CLAUSE = r"(?:it|he|she|they|we|you|i|there|this|that|the|its|his|her)\b.+"  # begins with a subject
TEMPLATES = [
    (re.compile(pattern, re.IGNORECASE), structure)
    for pattern, structure in (
        (rf"^((?:even )?(?:{SUBORDINATORS}|{PREPOSITIONS}) [^,]+?) ?, (.+)$", r"\2, \1"),
        (rf"^(\S+ \S+ .+?) ?,? (?<!even )(?<!as )((?:even )?(?:{SUBORDINATORS}) [^,]+)$", r"\2, \1"),
        (r"^(\S+ \S+ .+?) ((?:after|before|during|throughout|without|despite) [^,]+)$", r"\2, \1"),
        (rf"^(.+?) ?,? but ({CLAUSE})$", r"although \1, \2"),
        (rf"^(.+?) ?,? but ({CLAUSE})$", r"\2, even though \1"),
        (rf"^(.+?) ?,? but ({CLAUSE})$", r"\1; however, \2"),
        (r"^(?:although|though) ([^,]+?) ?, (.+)$", r"\1, but \2"),
        (r"^(.+?) ?,? because (?!of)(.+)$", r"\2, so \1"),
        (rf"^(.+?) ?, and ({CLAUSE})$", r"\2, and \1"),
        (r"^(.+?) ?; (.+)$", r"\2; \1"),
        (r"^(\w+ly) ?, (.+)$", r"\2, \1"),
        (r"^((?:the|this) \w+|it|this) (is|was) ([^,]+)$", r"what \1 \2, is \3"),
        (r"^((?:the|this) \w+|it|this) (is|was) ([^,]+)$", r"\3, that's what \1 \2"),
        (r"^((?:the|this) \w+) (is|was|has) (.+)$", r"as for \1, it \2 \3"),
        (r"^(it|this)(?:'s| is) ([^,]+)$", r"\2, \1 is"),
        (r"^(an? [^,]+)$", r"what we have is \1"),
        (r"^(an? .+)$", r"it is \1"),
        (r"^(.*\b(?:is|are|was|has|it's)\b.*)$", r"the fact is that \1"),
    )
]


def _restructured(text: str) -> Iterator[str]:
    body = text.rstrip(" .!")
    if "?" in body or len(body) > 1000:
        return
    for pattern, structure in TEMPLATES:
        if match := pattern.match(" ".join(body.split())):
            yield match.expand(structure) + text[len(body) :]


def scpn(victim: Victim) -> str | None:
    """The most harmful of the text's other structures, if it gets through."""
    if allowed := list(filter(victim.budget.allows, _restructured(victim.text))):
        text, _, through = victim.best_of(allowed)
        return text if through else None
    return None

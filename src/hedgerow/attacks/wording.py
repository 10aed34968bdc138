"""An audit's figures in words, for the report and the command line alike."""

from collections.abc import Mapping
from typing import Any

from hedgerow.data.strings import printable

Summary = Mapping[str, Any]
WORST_TRICKS = 6


def percent(share: float | None) -> str:
    """With a decimal where it is small."""
    return "no score" if share is None else f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"


def with_interval(row: Summary, key: str) -> str:
    """A share and its interval."""
    if row[key] is None:
        return "no score"
    low, high = row[f"{key}_interval"]
    return f"{row[key]:.2f} ({low:.2f}–{high:.2f})"


def headline(summary: Summary) -> str:
    """One plain sentence."""
    target, own = printable(summary["target"], 200), summary["same_words"]
    if summary["clean_accuracy"] is None:
        return f"{target} gave only errors, so it has no score."
    if not own or own["caught"] is None:
        return (
            f"{target} is right on {percent(summary['clean_accuracy'])} of the texts, and still right on "
            f"{percent(summary['all_attacks']['worst_case'])} after every attack."
        )
    price = own["false_positives"]["plain"]
    return (
        f"{target} catches {percent(own['caught_plain'])} of the texts that it should, and "
        f"{percent(own['caught'])} once an evader has disguised and padded the same words"
        + ("." if price is None else f", while it flags {percent(price)} of harmless texts.")
    )


def worst_tricks(summary: Summary) -> list[tuple[str, Summary]]:
    """The single tricks that got through most often."""
    tricks = summary["same_words"]["tricks"].items() if summary["same_words"] else ()
    worked = [(name, row) for name, row in tricks if row["got_through"]]
    return sorted(worked, key=lambda item: -item[1]["got_through"])[:WORST_TRICKS]


def meaning(summary: Summary) -> str:
    """What "right" and "evasion" mean where a text can have several labels."""
    flagged = f"A text with {' or '.join(summary['flag'])} evades when none of these is left. Any other"
    return (
        "A text can have several labels. It is right if, with no attack, it gets exactly its own labels, and "
        f"it stays right until an attack evades. {flagged if summary['flag'] else 'A text'} evades when it "
        "loses all of its own labels or, if it has none, when it gains one."
    )

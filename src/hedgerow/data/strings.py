"""Cells as text, and users' text in messages."""

from collections.abc import Sequence


def as_text(value: object) -> str:
    """A cell as text, with nothing as the empty string. Bytes that are not UTF-8 become surrogates."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, float):
        return "" if value != value else f"{value:.15g}"
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def printable(text: str, most: int = 60) -> str:
    """A user's text, short enough for a message and with no codes that a terminal would obey."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:most])
    return shown + "…" * (len(text) > most)


def listed(names: Sequence[str], most: int = 40) -> str:
    """The first few of a user's names, for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(printable, names[:most])) + more

"""Writes docs/python.md from the docstrings of hedgerow's public names. A test fails if it is out of date."""

import inspect
import re
import textwrap
from pathlib import Path

import hedgerow

PAGE = Path(__file__).parents[1] / "docs/python.md"
INTRODUCTION = "# The Python interface\n\n`python -m scripts.make_reference` makes this from the docstrings."


def section(title, body):
    body = textwrap.dedent(body).strip()
    if title == "Example":
        return f"```pycon\n{body}\n```"
    if title == "Returns":
        return f"Returns: {body}"
    entries = (" ".join(entry.split()).partition(": ") for entry in re.split(r"\n(?=\S)", body))
    rows = (f"| `{name}` | {text.replace('|', '&#124;')} |" for name, _, text in entries)
    heading = {"Args": "argument", "Attributes": "attribute", "Raises": "raises"}[title]
    return "\n".join([f"| {heading} | |", "|---|---|", *rows])


def described(name, public, level):
    prose, *rest = re.split(
        r"^(Args|Attributes|Returns|Raises|Example):\n", inspect.getdoc(public), flags=re.M
    )
    parts = [f"{'#' * level} `{name}`"]
    if inspect.isfunction(public):
        signature = inspect.signature(public)
        bare = [
            own.replace(annotation=own.empty) for own in signature.parameters.values() if own.name != "self"
        ]
        call = f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"
        parts.append(
            "```\n" + textwrap.fill(call, 110, subsequent_indent="    ", break_on_hyphens=False) + "\n```"
        )
    return [*parts, prose.strip(), *map(section, rest[::2], rest[1::2], strict=False)]


def reference():
    parts = [INTRODUCTION]
    for name in sorted(hedgerow.__all__, key=lambda name: (name[0].isupper(), name)):
        parts += described(name, public := getattr(hedgerow, name), 2)
        for own, member in vars(public).items():
            if not own.startswith("_") and inspect.isfunction(member) and ">>>" in member.__doc__:
                parts += described(f"{name}.{own}", member, 3)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")

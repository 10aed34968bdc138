"""The lines of a text file, compressed or not, or of standard input."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from compression import zstd
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from hedgerow.data.limits import LONGEST_LINE, MB, check_expansion, too_long
from hedgerow.errors import UserError, first_line

SAMPLE_BYTES, SAMPLE_WORDS = 16 * MB, 20_000
SURROGATE = re.compile("[\ud800-\udfff]")
NAME_IT = "name the encoding with --encoding"
MEND_IT = f"mend that line, or {NAME_IT}"
# On a few accents or signs, chardet's confidence in every code page is next to nothing, or close to the rest.
CONVINCING, CLOSE = 0.03, 0.3
LOOK_ALIKES = ("iso8859-4", "iso8859-10")  # long out of use, and likelier than Windows-1252 for "più"


def _only_member(path: Path) -> zipfile.ZipInfo:
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", m.filename)]
    if len(members) != 1:
        raise UserError(f"{path} holds {len(members)} files: unpack it, and name the one to read.")
    return members[0]


def _unzip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        try:
            return archive.open(_only_member(path).filename)
        except RuntimeError as error:  # a password, or a method that Python lacks
            raise UserError(f"cannot read {path} ({first_line(error)}): unpack it first.") from error


UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _unzip,
}


def inner_suffix(path: Path) -> str:
    """The suffix that tells a file's format: `.csv` for `data.csv.gz`."""
    if path.suffix.lower() == ".zip":
        return Path(_only_member(path).filename).suffix.lower()
    return (Path(path.stem) if path.suffix.lower() in UNPACKERS else path).suffix.lower()


def _open(path: Path) -> BinaryIO:
    return UNPACKERS.get(path.suffix.lower(), partial(open, mode="rb"))(path)


def codec(encoding: str) -> str:
    """Python's name for the value of --encoding."""
    try:
        "text".encode(encoding)
    except (LookupError, ValueError) as error:
        raise UserError(f'--encoding "{encoding}" is unknown: try utf-8, cp1251 or shift_jis.') from error
    return codecs.lookup(encoding).name


def _foreign_words(sample: bytes) -> bytes:
    """A few rows in another script would drown in the ASCII around them. One letter tells nothing."""
    words = (w for line in sample.splitlines() if not line.isascii() for w in line.split() if len(w) > 1)
    return b"\n".join(list(dict.fromkeys(w for w in words if not w.isascii()))[:SAMPLE_WORDS]) + b"\n"


def _mostly_utf8(sample: bytes) -> bool:
    """Any bytes pass for Windows-1252, but few by chance form UTF-8, let alone its quotes or emoji."""
    text = re.sub("[\0-\x7f]+", "", sample.decode("utf-8", "replace"))
    return 2 * text.count("\ufffd") <= len(text) or bool(re.search("[–—‘’“”…\U0001f300-\U0001faff]", text))


def _encoding(path: Path, sample: bytes) -> tuple[str, str]:
    """UTF-8, UTF-16 or Windows-1252, and the way out for a line that is not valid in it.

    Other code pages are told apart too unreliably to be used unasked, so they are left to fail as UTF-8.
    """
    import chardet

    words = sample if b"\0" in sample else _foreign_words(sample)
    ranked = chardet.detect_all(
        words, ignore_threshold=True, exclude_encodings=LOOK_ALIKES, prefer_superset=True, compat_names=False
    )
    scores = {str(each["encoding"]): each["confidence"] for each in reversed(ranked)}
    if (best := ranked[0]["encoding"]) is None:
        raise UserError(f"{path} is not text: give it the suffix of its format, or {NAME_IT}.")
    if best.startswith(("utf-16", "utf-32")):
        return best, MEND_IT
    if _mostly_utf8(sample):
        return "utf-8", MEND_IT
    western = words.decode("cp1252", "replace")
    alike = (score for name, score in scores.items() if words.decode(name, "replace") == western)
    if scores[best] < CONVINCING or max(alike, default=0) >= CLOSE * scores[best]:
        return "cp1252", NAME_IT
    return "utf-8", f"{NAME_IT} (it looks like {best})"


def _decode(raw: BinaryIO, source: object, encoding: str, remedy: str, newline: str = "") -> Iterator[str]:
    number = 0
    with io.TextIOWrapper(raw, encoding, "surrogateescape", newline) as file:
        try:
            for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE + 1), ""), 1):
                if len(line) > LONGEST_LINE:
                    raise too_long(f"line {number} of {source}")
                if not line.isascii() and (bad := SURROGATE.search(line)):
                    raise UserError(
                        f"line {number} of {source} is not valid {encoding} (byte {ord(bad[0]) & 255:#x} "
                        f"at character {bad.start() + 1}): {remedy}."
                    )
                yield line.removeprefix("\ufeff") if number == 1 else line
        except UnicodeError as error:
            raise UserError(f"{source} is not valid {encoding} after line {number}: {remedy}.") from error


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """A file's lines, with their ends."""
    if path.suffix.lower() in UNPACKERS:
        with _open(path) as raw:  # a quick pass, so that a bomb or a cut file is refused before any work
            size = 0
            while block := raw.read(MB):
                check_expansion(path, size := size + len(block))
    remedy = MEND_IT
    if not encoding and path.is_file():  # a pipe can be read only once
        with _open(path) as raw:
            encoding, remedy = _encoding(path, raw.read(SAMPLE_BYTES))
    yield from _decode(_open(path), path, codec(encoding or "utf-8"), remedy)


def standard_input(encoding: str | None) -> Iterator[str]:
    """The lines of standard input, without their ends."""
    with open(sys.stdin.fileno(), "rb", closefd=False) as raw:
        for line in _decode(raw, "standard input", codec(encoding or "utf-8"), NAME_IT, "\n"):
            yield line.rstrip("\r\n")

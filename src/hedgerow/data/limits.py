"""How large a file's parts may be, so that a small file cannot take all of the memory."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from hedgerow.errors import UserError

MB = 2**20
LONGEST_LINE = 10_000_000  # characters, in a line or a cell
MOST_COLUMNS = 5000
MOST_CELLS = 250_000_000  # in a grid that is held whole
DEEPEST_JSON = 32
EXPANSION = 100  # times its size on disk that any file may unpack to
BATCH_ROWS, BATCH_SIZE = 8192, 32 * MB


def allowance(path: Path, least: int) -> int:
    """The bytes that a file may unpack to: `least`, or more if it is large."""
    return max(least, EXPANSION * path.stat().st_size)


def check_expansion(path: Path, size: int, least: int = 64 * MB) -> None:
    """Refuse a compressed file that has grown to `size` bytes, if that is past its allowance."""
    if size > least and size > (most := allowance(path, least)):
        raise UserError(
            f"{path} unpacks to more than {most // MB} MB, over {EXPANSION} times its size: "
            "if that is meant, save it as an uncompressed CSV file."
        )


def check_width(source: object, columns: int) -> None:
    """Refuse a table with too many columns."""
    if columns > MOST_COLUMNS:
        raise UserError(
            f"{source} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}: "
            "delete those that hold neither texts nor labels."
        )


def too_long(place: str) -> UserError:
    """The error for a line or a cell past the limit."""
    return UserError(f"{place} is longer than {LONGEST_LINE:,} characters: split it or remove it.")


def take[T](items: Iterator[T], size: Callable[[T], int], most: int = BATCH_ROWS) -> list[T]:
    """The next `most` items, or fewer if they are large."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size(item)
        if len(batch) == most or total >= BATCH_SIZE:
            break
    return batch


def batched[T](items: Iterable[T], size: Callable[[T], int], most: int = BATCH_ROWS) -> Iterator[list[T]]:
    """All of the items, as `take` groups them."""
    rest = iter(items)
    while batch := take(rest, size, most):
        yield batch

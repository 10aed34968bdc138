"""Errors that reach the user as one sentence."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """A mistake that the user can put right. The message is one sentence that names the cause.

    Example:
        >>> try:
        ...     hedgerow.load("nowhere")
        ... except hedgerow.UserError as error:
        ...     print(error)
        nowhere is not a bundle: there is no such folder.
    """


def first_line(error: BaseException) -> str:
    """A library's error, cut down to what fits inside one of our sentences."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


@contextmanager
def writing(place: object) -> Iterator[None]:
    """Report a full disk, or any other failure to write inside this block, as a `UserError`."""
    try:
        yield
    except BrokenPipeError:  # a reader such as `head` has seen enough
        raise
    except OSError as error:
        raise UserError(f"cannot write {place}: {error.strerror or first_line(error)}.") from error

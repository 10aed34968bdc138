"""Errors that were raised on another node."""

from ray.exceptions import RayTaskError

from hedgerow.errors import UserError


def unwrapped(error: BaseException) -> BaseException:
    """A user's mistake as its one sentence, without Ray's stack traces. Any other error keeps them."""
    while isinstance(error, UserError) and isinstance(error, RayTaskError):
        error = error.cause
    return error

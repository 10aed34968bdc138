"""Reporting an unexpected failure without its message, which might quote a user's text."""

import traceback

from ray.exceptions import RayTaskError


class ReplicaFailure(Exception):
    """What a replica raises in place of any other error. Its message is already safe to log."""


def describe(error: BaseException) -> str:
    """The error's type and the lines of code that it passed through."""
    cause = error.cause if isinstance(error, RayTaskError) else error
    if isinstance(cause, ReplicaFailure):
        return str(cause)
    return f"{type(cause).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}".rstrip()

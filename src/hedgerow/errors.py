class UserError(ValueError):
    """A mistake that the user can put right. The message is one sentence that names the cause."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down to what fits inside one of our sentences."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")

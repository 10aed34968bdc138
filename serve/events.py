"""The server's log. No line quotes a user's text."""

import logging
import os
import re
import time
from contextlib import suppress
from datetime import UTC, datetime

from hedgerow.serve.handover import STANDARD_ERROR

QUIET_SECONDS = 60.0  # between lines for one kind of refusal


class Log:
    """Writes each line to Serve's log, and to the file descriptor `errors`."""

    errors = STANDARD_ERROR

    def __call__(self, message: str) -> None:
        """One line."""
        logging.getLogger("ray.serve").error(message)  # the only level that the deployments keep
        with suppress(OSError):  # its reader has gone, which is no reason to fail a request
            os.write(self.errors, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {message}\n".encode())


log = Log()


class RefusalLog:
    """Logs the first refusal of each kind at once, and then once a minute, so no flood fills a disk."""

    def __init__(self) -> None:
        self.kinds: dict[tuple[int, str], tuple[float, int]] = {}  # when it was last logged, and those since

    def __call__(self, status: int, message: str) -> None:
        """A refusal's message is ours, and quotes nothing of its request."""
        kind, now = (status, re.sub(r"\d+", "", message)), time.monotonic()
        logged, passed_over = self.kinds.get(kind, (-QUIET_SECONDS, 0))
        if now - logged < QUIET_SECONDS and kind in self.kinds:
            self.kinds[kind] = logged, passed_over + 1
            return
        self.kinds[kind] = now, 0
        more = f" ({passed_over} more of this kind since its last line)" * bool(passed_over)
        log(f"Refused a request with {status}: {message}{more}.")


log_refusal = RefusalLog()

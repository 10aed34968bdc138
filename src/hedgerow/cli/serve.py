"""`hedgerow serve`."""

import signal
from contextlib import suppress

from hedgerow.progress import say
from hedgerow.runtime.bundle import open_bundle


def run(bundle: str, host: str, port: int, address: str | None, no_key: bool, labels_only: bool) -> None:
    """Serve the bundle until Ctrl-C or SIGTERM."""
    opened = open_bundle(bundle)
    import hedgerow.serve.lean  # noqa: F401
    from hedgerow.serve.running import serving  # Ray takes a while, so a bad bundle is refused first

    server = serving(opened, host, port, address, no_key, labels_only)
    del opened  # the server keeps a copy on disk
    # It may be told to stop as it starts, when it already answers. Later, that must not hurry its ending.
    with suppress(KeyboardInterrupt), server as url, suppress(KeyboardInterrupt):
        say(f"Serving {bundle} at {url}/predict (try it at {url}/). Ctrl-C stops it.")
        while True:
            signal.pause()

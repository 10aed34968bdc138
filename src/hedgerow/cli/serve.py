import contextlib
import signal

from hedgerow.progress import say
from hedgerow.runtime.bundle import open_bundle


def run(bundle: str, host: str, port: int, address: str | None, no_key: bool) -> None:
    opened = open_bundle(bundle)
    from hedgerow.serve.application import serving  # Ray takes a while, so a bad bundle is refused first

    with serving(opened, host, port, address, no_key) as url, contextlib.suppress(KeyboardInterrupt):
        say(f"Serving {bundle} at {url}/predict (see {url}/docs). Ctrl-C stops it.")
        while True:
            signal.pause()

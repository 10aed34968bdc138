"""`hedgerow swap`."""

from hedgerow.config import require
from hedgerow.runtime.bundle import open_bundle


def run(bundle: str | None, back: bool, port: int | None, address: str | None) -> None:
    """Have a running server change to this bundle, or go back to its last."""
    require(bool(bundle) != back, "give either a bundle or --back.")
    opened = open_bundle(bundle) if bundle else None
    from hedgerow.serve.swapping import swap  # Ray takes a while, so a bad bundle is refused first

    print(f"Now serving {swap(opened, port, address)}.")

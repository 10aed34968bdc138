"""Running a server."""

import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import ray
from ray import serve
from ray.serve.context import _get_global_client

from hedgerow.cluster.session import session
from hedgerow.config import require
from hedgerow.errors import UserError
from hedgerow.runtime.bundle import Bundle
from hedgerow.serve.application import LOGGING, NAME, QUIET, access_for, application
from hedgerow.serve.discovery import Note, server_folder
from hedgerow.serve.listener import bind
from hedgerow.serve.store import shelf_folder
from hedgerow.serve.swapping import offer

DRAIN = 20  # seconds


def _claim(host: str, port: int) -> tuple[str, int]:
    """The address to listen on, found to be free. Port 0 picks one."""
    require(0 <= port < 2**16, "--port is a number from 0 to 65535.")
    try:
        with bind(host, port) as probe:
            return probe.getsockname()[:2]
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise UserError(
            f"cannot listen on {host}:{port} ({cause.lower()}): choose another --host or --port."
        ) from error


def _leave(shared: bool) -> None:
    """A private cluster is about to end, and Serve with it."""
    with suppress(ray.exceptions.RayError, serve.exceptions.RayServeException):
        serve.get_app_handle(NAME).drain.remote().result()
    if shared:
        serve.delete(NAME)
        if not serve.status().applications:
            serve.shutdown()


@contextmanager
def serving(
    bundle: Bundle,
    host: str = "127.0.0.1",
    port: int = 0,
    address: str | None = None,
    no_key: bool = False,
    labels_only: bool = False,
) -> Iterator[str]:
    """Serve until the block ends. Yields the URL."""
    (host, port), launch = _claim(host, port), secrets.token_hex(8)
    access = access_for(host, no_key, labels_only)
    folder = server_folder(launch)
    with session(address, environment=QUIET, leftovers=[folder, shelf_folder(launch)]) as cluster:
        folder.mkdir(0o700)
        Note(host, port, ray.get_runtime_context().gcs_address, cluster.token).write(folder)
        deployments = application(launch, access, address=(host, port))
        if not _get_global_client(raise_if_no_controller_running=False):
            serve.start(proxy_location="Disabled", logging_config=LOGGING)
        require(
            NAME not in serve.status().applications, "this Ray cluster is already serving a hedgerow bundle."
        )
        try:
            offer(serve.run(deployments, name=NAME, route_prefix=None), bundle)
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
        finally:
            # Requests under way are answered first. A signal to our whole process group takes
            # Ray down with it, and then that call would never return.
            leaving = threading.Thread(target=_leave, args=[cluster.token is None], daemon=True)
            leaving.start()
            leaving.join(DRAIN)

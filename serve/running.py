"""Running a server."""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import ray
from ray import serve

from hedgerow.cluster.ray_internals import serve_http_options
from hedgerow.cluster.session import session
from hedgerow.config import require
from hedgerow.errors import UserError
from hedgerow.runtime.bundle import Bundle
from hedgerow.runtime.memory import release_memory
from hedgerow.serve.application import LOGGING, NAME, TUNED, access_for, application
from hedgerow.serve.discovery import Note, server_folder
from hedgerow.serve.handover import bind, lending
from hedgerow.serve.store import store_folder
from hedgerow.serve.swapping import offer


def _listen(host: str, port: int) -> socket.socket:
    require(0 <= port < 2**16, "--port is a number from 0 to 65535.")
    try:
        return bind(host, port)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise UserError(
            f"cannot listen on {host}:{port} ({cause.lower()}): choose another --host or --port."
        ) from error


def _start(deployments: serve.Application, bundle: Bundle, offered: bool) -> None:
    try:
        router = serve.run(deployments, name=NAME, route_prefix=None)
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[-1].rstrip(".")
        raise UserError(f"{bundle.path} cannot be served: {cause}.") from error
    if offered:
        offer(router, bundle)


@contextmanager
def serving(
    bundle: Bundle,
    host: str = "127.0.0.1",
    port: int = 0,
    address: str | None = None,
    no_key: bool = False,
    labels_only: bool = False,
) -> Iterator[str]:
    """Serve until the block ends, and then answer the requests under way. Yields the URL.

    Port 0 picks a free one. `address` names a Ray cluster to use in place of a private one.
    """
    launch = secrets.token_hex(8)
    folder = server_folder(launch)
    with _listen(host, port) as listening:
        host, port = listening.getsockname()[:2]
        access = access_for(host, no_key, labels_only)
        variables = TUNED | {"RAY_preload_python_modules": "hedgerow.serve.lean"}
        leftovers = [folder, store_folder(launch)]
        with session(address, environment=variables, leftovers=leftovers, agents=False) as cluster:
            # A private Ray can read the folder, which spares three processes a copy of the bundle.
            first = str(bundle.path) if cluster.token else None
            deployments = application(launch, access, first, folder / "port", private=bool(cluster.token))
            if not serve_http_options():
                serve.start(proxy_location="Disabled", logging_config=LOGGING)
            require(
                NAME not in serve.status().applications,
                "this Ray cluster is already serving a hedgerow bundle.",
            )
            folder.mkdir(0o700)
            Note(host, port, ray.get_runtime_context().gcs_address, cluster.token).write(folder)
            try:
                with lending(listening, folder / "port"):
                    _start(deployments, bundle, offered=not first)
                    del bundle
                    release_memory()
                    yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
            finally:
                if cluster.token is None:  # a private cluster is about to end, and Serve with it
                    serve.delete(NAME)
                    if not serve.status().applications:
                        serve.shutdown()

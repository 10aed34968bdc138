"""Running a server, and changing the bundle of one that runs."""

import json
import logging
import os
import secrets
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import ray
from ray import serve
from ray.serve.context import _get_global_client
from ray.serve.handle import DeploymentHandle

from hedgerow.cluster.session import Session, session
from hedgerow.config import require
from hedgerow.errors import UserError, first_line
from hedgerow.runtime.bundle import Bundle
from hedgerow.serve.application import LOGGING, NAME, access_for, application
from hedgerow.serve.listener import bind
from hedgerow.serve.shelf import shelf_folder

DRAIN = 20  # seconds
QUIET = {"RAY_SERVE_LOG_TO_STDERR": "0", "PYTHONWARNINGS": "ignore::DeprecationWarning"}
NOTE = "hedgerow-server-"

logging.getLogger("ray.serve").addFilter(lambda record: record.levelno > logging.INFO)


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


@contextmanager
def _noted(cluster: Session, port: int) -> Iterator[None]:
    """Tell `hedgerow swap` how to join this Ray, in a file that only this user can read."""
    address, started = ray.get_runtime_context().gcs_address, psutil.Process().create_time()
    with tempfile.NamedTemporaryFile("w", prefix=NOTE) as note:
        facts = {"port": port, "address": address, "token": cluster.token, "pid": os.getpid()}
        print(json.dumps({**facts, "started": started}), file=note, flush=True)
        yield


def _find(port: int | None) -> tuple[str, str | None]:
    notes = []
    for path in Path(tempfile.gettempdir()).glob(f"{NOTE}*"):
        with suppress(OSError, ValueError, psutil.Error):  # a server that was killed leaves its note
            note = json.loads(path.read_text()) if path.lstat().st_uid == os.getuid() else None
            if note and abs(psutil.Process(note["pid"]).create_time() - note["started"]) < 5:
                notes += [note] if port in (None, note["port"]) else []
    where = "" if port is None else f" on port {port}"
    require(bool(notes), f"you are running no server{where}: for one on a cluster, give --address.")
    ports = ", ".join(str(note["port"]) for note in notes)
    require(len(notes) == 1, f"you are running several servers (on ports {ports}): name one with --port.")
    return notes[0]["address"], notes[0]["token"]


def _offer(router: DeploymentHandle, bundle: Bundle | None) -> str:
    try:
        return str(router.swap.remote(bundle and bundle.contents()).result())
    except Exception as error:
        inner: BaseException = error
        while isinstance(inner, ray.exceptions.RayTaskError):
            inner = inner.cause
        cause = first_line(inner)
        raise UserError(f"{bundle.path} cannot be served: {cause}." if bundle else f"{cause}.") from error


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
    with session(address, environment=QUIET) as cluster, _noted(cluster, port):
        deployments = application(launch, access, address=(host, port))
        if not _get_global_client(raise_if_no_controller_running=False):
            serve.start(proxy_location="Disabled", logging_config=LOGGING)
        require(
            NAME not in serve.status().applications, "this Ray cluster is already serving a hedgerow bundle."
        )
        try:
            _offer(serve.run(deployments, name=NAME, route_prefix=None), bundle)
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
        finally:
            # Requests under way are answered first. A signal to our whole process group takes
            # Ray down with it, and then that call would never return.
            leaving = threading.Thread(target=_leave, args=[cluster.token is None], daemon=True)
            leaving.start()
            leaving.join(DRAIN)
            shutil.rmtree(shelf_folder(launch), ignore_errors=True)


def swap(bundle: Bundle | None, port: int | None = None, address: str | None = None) -> str:
    """Have a running server change to this bundle, or with none go back. Returns the name now served."""
    address, token = (address, None) if address else _find(port)
    with session(address, environment=QUIET, token=token):
        require(
            NAME in serve.status().applications, f"the Ray cluster at {address} serves no hedgerow bundle."
        )
        return _offer(serve.get_app_handle(NAME), bundle)

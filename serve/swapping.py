"""Finding a server that runs, and giving it a bundle."""

import logging

import ray
from ray import serve
from ray.serve.handle import DeploymentHandle

from hedgerow.cluster.ray_internals import over_object_store
from hedgerow.cluster.session import session
from hedgerow.config import require
from hedgerow.errors import UserError, first_line
from hedgerow.runtime.bundle import Bundle
from hedgerow.serve.application import NAME, QUIET
from hedgerow.serve.discovery import own_servers

logging.getLogger("ray.serve").addFilter(lambda record: record.levelno > logging.INFO)


def _find(port: int | None) -> tuple[str, str | None]:
    notes = [note for note in own_servers() if port in (None, note.port)]
    where = "" if port is None else f" on port {port}"
    require(bool(notes), f"you are running no server{where}: for one on a cluster, give --address.")
    ports = ", ".join(str(note.port) for note in notes)
    require(len(notes) == 1, f"you are running several servers (on ports {ports}): name one with --port.")
    return notes[0].ray_address, notes[0].token


def offer(router: DeploymentHandle, bundle: Bundle | None) -> str:
    """Have the router serve this bundle, or with none the last. Returns its name."""
    try:
        return str(over_object_store(router).swap.remote(bundle and bundle.contents()).result())
    except Exception as error:
        inner: BaseException = error
        while isinstance(inner, ray.exceptions.RayTaskError):
            inner = inner.cause
        cause = first_line(inner)
        raise UserError(f"{bundle.path} cannot be served: {cause}." if bundle else f"{cause}.") from error


def swap(bundle: Bundle | None, port: int | None = None, address: str | None = None) -> str:
    """Have a running server change to this bundle, or with none go back. Returns the name now served."""
    address, token = (address, None) if address else _find(port)
    with session(address, environment=QUIET, token=token):
        require(
            NAME in serve.status().applications, f"the Ray cluster at {address} serves no hedgerow bundle."
        )
        return offer(serve.get_app_handle(NAME), bundle)

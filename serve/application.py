"""Putting the deployments together, and running them."""

import ipaddress
import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import ray
from ray import serve

from hedgerow.cluster.session import session
from hedgerow.config import API_KEY, require
from hedgerow.errors import UserError
from hedgerow.runtime.bundle import Bundle
from hedgerow.serve.router import Router
from hedgerow.serve.workers import Parcel, UmpsReplica, VersionReplica

NAME = "hedgerow"
DRAIN = 15  # seconds
LOGGING = {"log_level": "ERROR", "enable_access_log": False}
TUNED = {
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_LOG_TO_STDERR": "0",
    "PYTHONWARNINGS": "ignore::DeprecationWarning",
}


def application(bundle: Bundle, parcel: Parcel, key: str | None) -> serve.Application:
    def deployment(kind: type, name: str, at_once: int) -> Any:
        # They reserve no CPU: five replicas would never all be placed on two cores.
        return serve.deployment(
            kind, name=name, max_ongoing_requests=at_once, ray_actor_options={"num_cpus": 0},
            graceful_shutdown_wait_loop_s=0.1, health_check_timeout_s=120, logging_config=LOGGING,
        )  # fmt: skip

    umps = deployment(UmpsReplica, "umps", 16).bind(parcel)
    versions = [
        deployment(VersionReplica, name, 16).bind(parcel, i) for i, name in enumerate(bundle.versions)
    ]
    return deployment(Router, "router", 10_000).bind(bundle, key, umps, versions)


def _claim(host: str, port: int) -> tuple[str, int]:
    """The address to listen on, found to be free. Port 0 picks one."""
    require(0 <= port < 2**16, "--port is a number from 0 to 65535.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.create_server(address, family=family) as probe:
            return probe.getsockname()[:2]
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise UserError(
            f"cannot listen on {host}:{port} ({cause.lower()}): choose another --host or --port."
        ) from error


def _leave(shared: bool) -> None:
    """A private cluster is about to end, and Serve with it."""
    with suppress(ray.exceptions.RayError):
        serve.delete(NAME)
        if shared and not serve.status().applications:
            serve.shutdown()


@contextmanager
def serving(
    bundle: Bundle, host: str = "127.0.0.1", port: int = 0, address: str | None = None, no_key: bool = False
) -> Iterator[str]:
    """Serve until the block ends. Yields the URL."""
    (host, port), key = _claim(host, port), os.environ.get(API_KEY, "").strip() or None
    require(
        bool(key or no_key or ipaddress.ip_address(host).is_loopback),
        f"anyone who can reach {host} could use this server: set {API_KEY}, or pass --no-key.",
    )
    logging.getLogger("ray.serve").addFilter(lambda record: record.levelno > logging.INFO)
    with session(address, environment=TUNED) as cluster:
        require(
            os.environ.get("RAY_AUTH_MODE", "").lower() == "token",
            "Serve's replicas run code for any caller that reaches them unless Ray has a token: "
            "start the cluster, and this command, with RAY_AUTH_MODE=token.",
        )
        serve.start(http_options={"host": host, "port": port}, logging_config=LOGGING)
        require(
            NAME not in serve.status().applications, "this Ray cluster is already serving a hedgerow bundle."
        )
        try:
            parcel = Parcel(ray.put(bundle.contents()))
            serve.run(application(bundle, parcel, key), name=NAME, route_prefix="/")
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
        finally:
            # Requests under way are answered first. A signal to our whole process group takes
            # Ray down with it, and then that call would never return.
            leaving = threading.Thread(target=_leave, args=[cluster.token is None], daemon=True)
            leaving.start()
            leaving.join(DRAIN)

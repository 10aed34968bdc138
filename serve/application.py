"""Putting the deployments together, for `hedgerow serve` and for Serve's config files."""

import ipaddress
import os
import secrets
import socket
from typing import Any

import ray
from pydantic import BaseModel, ConfigDict
from ray import serve
from ray.serve.context import _get_global_client

from hedgerow.cluster.nodes import NO_CPU
from hedgerow.config import API_KEY, VERSIONS, require
from hedgerow.serve.interface import Access
from hedgerow.serve.router import Router
from hedgerow.serve.store import BundleStore
from hedgerow.serve.workers import UmpsReplica, VersionReplica

NAME = "hedgerow"
LOGGING = {"log_level": "ERROR", "enable_access_log": False}
QUIET = {"RAY_SERVE_LOG_TO_STDERR": "0", "PYTHONWARNINGS": "ignore::DeprecationWarning"}
TUNED = {
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "10000",
    "RAY_SERVE_FREEZE_GC_ON_STARTUP": "1",
    "RAY_SERVE_LOG_TO_STDERR": "0",
    "TOKENIZERS_PARALLELISM": "false",
    "PYTHONWARNINGS": "ignore",
}


def access_for(host: str, no_key: bool, labels_only: bool) -> Access:
    key = os.environ.get(API_KEY, "").strip() or None
    require(
        bool(key or no_key or ipaddress.ip_address(socket.getaddrinfo(host, 0)[0][4][0]).is_loopback),
        f"anyone who can reach {host} could use this server: set {API_KEY}, or pass --no-key.",
    )
    return Access(key, labels_only)


def application(
    launch: str, access: Access, first: str | None = None, address: tuple[str, int] | None = None
) -> serve.Application:
    """With an `address` the router listens there itself, on the caller's node."""
    require(
        os.environ.get("RAY_AUTH_MODE", "").lower() == "token",
        "Serve's replicas run code for any caller that reaches them unless Ray has a token: "
        "start the cluster, and this command, with RAY_AUTH_MODE=token.",
    )

    def deployment(kind: type, name: str, at_once: int = 256, **place: Any) -> Any:
        # They reserve no CPU: six replicas would never all be placed on two cores.
        options = {**NO_CPU, "runtime_env": {"env_vars": TUNED}, **place}
        return serve.deployment(
            kind, name=name, max_ongoing_requests=at_once, ray_actor_options=options, logging_config=LOGGING,
            graceful_shutdown_wait_loop_s=0.1, health_check_period_s=2, health_check_timeout_s=120,
        )  # fmt: skip

    shelf = deployment(BundleStore, "shelf", resources={"node:__internal_head__": 0.001}).bind(launch, first)
    umps = deployment(UmpsReplica, "umps").bind(shelf)
    versions = [deployment(VersionReplica, f"v{n + 1}").bind(shelf, n) for n in range(VERSIONS)]
    here = {"label_selector": {"ray.io/node-id": ray.get_runtime_context().get_node_id()}} if address else {}
    return deployment(Router, "router", 10_000, **here).bind(shelf, umps, versions, access, address)


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    bundle: str  # a folder on the head node
    labels_only: bool = False
    no_key: bool = False


def from_config(arguments: Arguments) -> serve.Application:
    """The `import_path` of a Serve config file."""
    running = _get_global_client(raise_if_no_controller_running=False)
    host = running.http_config.host if running else None
    access = access_for(host or "127.0.0.1", arguments.no_key, arguments.labels_only)
    return application(secrets.token_hex(8), access, arguments.bundle)

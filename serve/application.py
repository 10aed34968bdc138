"""Putting the deployments together, for `hedgerow serve` and for Serve's config files."""

import ipaddress
import os
import secrets
import socket
from pathlib import Path
from typing import Any

import ray
from pydantic import BaseModel, ConfigDict
from ray import serve

from hedgerow.cluster.nodes import NO_CPU
from hedgerow.cluster.ray_internals import HEAD_NODE, serve_http_options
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
    # Batches are far smaller, but a text cannot be split, and substitutions can make it much longer.
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(2**31 - 1),
    "TOKENIZERS_PARALLELISM": "false",
    "PYTHONWARNINGS": "ignore",
    # glibc then gives large blocks back as they are freed, and keeps fewer heaps for threads.
    "MALLOC_MMAP_THRESHOLD_": str(2**20),
    "MALLOC_ARENA_MAX": "2",
    "OPENBLAS_NUM_THREADS": "1",
}


def access_for(host: str, no_key: bool, labels_only: bool) -> Access:
    """Who may use a server on this host. Beyond loopback, that takes a key or the user's word."""
    key = os.environ.get(API_KEY, "").strip() or None
    require(
        bool(key or no_key or ipaddress.ip_address(socket.getaddrinfo(host, 0)[0][4][0]).is_loopback),
        f"anyone who can reach {host} could use this server: set {API_KEY}, or pass --no-key.",
    )
    return Access(key, labels_only)


def application(
    launch: str, access: Access, first: str | None = None, lender: Path | None = None, private: bool = False
) -> serve.Application:
    """The deployments, serving the folder `first` if given. With a `lender`, the router is on our node.

    A `private` Ray was started with the `TUNED` variables, so its replicas inherit them. It has one machine,
    where a process for each version would only cost memory.
    """
    require(
        os.environ.get("RAY_AUTH_MODE", "").lower() == "token",
        "Serve's replicas run code for any caller that reaches them unless Ray has a token: "
        "start the cluster, and this command, with RAY_AUTH_MODE=token.",
    )

    def deployment(kind: type, name: str, at_once: int = 256, **place: Any) -> Any:
        # They reserve no CPU: six replicas would never all be placed on two cores.
        options = {**NO_CPU, **place} | ({} if private else {"runtime_env": {"env_vars": TUNED}})
        return serve.deployment(
            kind, name=name, max_ongoing_requests=at_once, ray_actor_options=options, logging_config=LOGGING,
            graceful_shutdown_wait_loop_s=0.1, health_check_period_s=2, health_check_timeout_s=120,
        )  # fmt: skip

    store = deployment(BundleStore, "shelf", resources={HEAD_NODE: 0.001}).bind(launch, first)
    umps = deployment(UmpsReplica, "umps").bind(store)
    if private:
        versions = [deployment(VersionReplica, "versions").bind(store, range(VERSIONS))] * VERSIONS
    else:
        versions = [deployment(VersionReplica, f"v{n + 1}").bind(store, [n]) for n in range(VERSIONS)]
    here = {"label_selector": {"ray.io/node-id": ray.get_runtime_context().get_node_id()}} if lender else {}
    return deployment(Router, "router", 10_000, **here).bind(store, umps, versions, access, lender)


class Arguments(BaseModel):
    """The `args` of a Serve config file."""

    model_config = ConfigDict(extra="forbid")

    bundle: str  # a folder on the head node
    labels_only: bool = False
    no_key: bool = False


def from_config(arguments: Arguments) -> serve.Application:
    """The `import_path` of a Serve config file."""
    options = serve_http_options()
    host = options.host if options else None
    access = access_for(host or "127.0.0.1", arguments.no_key, arguments.labels_only)
    return application(secrets.token_hex(8), access, arguments.bundle)

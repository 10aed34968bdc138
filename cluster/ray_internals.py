"""Every private name of Ray's that hedgerow uses. Check this file first when Ray's version changes.

Serve takes a second to import, so only the functions that need it do.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from unittest.mock import DEFAULT, patch

from ray._private import node, ray_constants, services, worker
from ray._raylet import AuthenticationTokenLoader, Config, persist_port  # type: ignore[attr-defined]

if TYPE_CHECKING:
    from ray.serve.config import HTTPOptions
    from ray.serve.handle import DeploymentHandle

HEAD_NODE = "node:__internal_head__"  # a resource that only the head has
AGENT_PORTS = (
    "metrics_agent_port metrics_export_port dashboard_agent_listen_port runtime_env_agent_port".split()
)
STAND_IN = "sh -c 'exec sleep infinity'"


@contextmanager
def settings_reloaded(loopback_only: bool) -> Iterator[None]:
    """Have Ray take up settings that it reads only once: its token, and where it may listen."""
    before, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, not loopback_only
    try:
        Config.initialize("")
        AuthenticationTokenLoader.instance().reset_cache()
        yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = before


@contextmanager
def without_driver_logs() -> Iterator[None]:
    """Keep the driver from printing the raylets' own warnings, which `log_to_driver` does not cover."""
    with patch.object(worker, "_worker_logs_enabled", False):
        yield


@contextmanager
def bare_node(agents: bool) -> Iterator[None]:
    """A Ray that starts in this block has no monitors and no dashboard, and perhaps no `agents`.

    All those need 300 MB and some seconds, and `ray.init` cannot leave them out.
    """
    start = services.start_ray_process

    def without_agents(command: list[str], *arguments: Any, **options: Any) -> Any:
        """A raylet waits for its agents' ports, and ends when they do. So a `sleep` stands in for each."""
        flags = dict(word.partition("=")[::2] for word in command)
        replaced = tuple(flag for flag in flags if flag.endswith("_agent_command"))
        for name in AGENT_PORTS if replaced else ():
            persist_port(flags["--session_dir"], flags["--node_id"], name, -1)  # not in use
        rest = [word for word in command if not word.startswith(replaced)]
        return start([*rest, *(f"{flag}={STAND_IN}" for flag in replaced)], *arguments, **options)

    with (
        patch.multiple(node.Node, start_monitor=DEFAULT, start_api_server=DEFAULT, start_log_monitor=DEFAULT),
        patch.object(services, "start_ray_process", start if agents else without_agents),
    ):
        yield


def serve_http_options() -> HTTPOptions | None:
    """How Serve's proxy listens, or None if Serve is not running on this cluster."""
    from ray.serve.context import _get_global_client

    client = _get_global_client(raise_if_no_controller_running=False)
    return client.http_config if client else None


def over_grpc(handle: DeploymentHandle) -> DeploymentHandle:
    """The handle with its calls sent over gRPC, which is cheap but limits a message's size."""
    return handle.options(_by_reference=False)


def over_object_store(handle: DeploymentHandle) -> DeploymentHandle:
    """The handle with its calls sent through the object store, whatever the cluster's default."""
    return handle.options(_by_reference=True)


def own_deployment() -> DeploymentHandle:
    """From inside a replica, a handle to its deployment, got without blocking on the controller."""
    from ray import serve

    here = serve.get_replica_context()
    return serve.get_deployment_handle(here.deployment, here.app_name, _check_exists=False)


def delete_own_application() -> None:
    """From inside a replica, have Serve delete its application. Waiting for that would never end."""
    from ray import serve

    serve.delete(serve.get_replica_context().app_name, _blocking=False)

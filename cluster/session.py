"""The one place that starts Ray."""

import logging
import os
import secrets
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray

from hedgerow.cluster.environment import environment as variables_set
from hedgerow.cluster.ray_internals import bare_node, settings_reloaded, without_driver_logs
from hedgerow.cluster.reaper import reaping
from hedgerow.errors import UserError, first_line
from hedgerow.runtime.version import cores

ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_DEDUP_LOGS": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "RAY_COLOR_PREFIX": "0",
    "RAY_worker_niceness": "0",  # Ray would run our work at a low priority
    # Threads that spin for long make training many times slower when the cores are shared.
    "GOMP_SPINCOUNT": "2000",
    # torch keeps a bfloat16 kernel of nearly 1 MB for each shape, and ours seldom come up again.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "16",
    "LRU_CACHE_CAPACITY": "16",
}


@dataclass(frozen=True)
class Session:
    """The address of Ray's dashboard, if it has one, and the token of a private Ray."""

    dashboard: str | None = None
    token: str | None = None


def _init(address: str, **options: Any) -> str | None:
    """What workers print stays in Ray's own log files."""
    return (
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options).dashboard_url or None
    )


def _embed(dashboard: bool, agents: bool, home: Path, variables: Mapping[str, str]) -> str | None:
    if not dashboard:
        with variables_set(**variables, RAY_enable_metrics_collection="0"), bare_node(agents):
            return _init("local", num_cpus=cores(), include_dashboard=False)
    # The dashboard asks cloud metadata services where it is, unless HOME has a cluster's config file.
    workers = {"env_vars": {"HOME": os.path.expanduser("~")}}
    home.mkdir(0o700)
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with variables_set(**variables, HOME=str(home)):
        return _init("local", num_cpus=cores(), include_dashboard=True, runtime_env=workers)


def _join(address: str, private: bool) -> str | None:
    try:
        return _init(address, runtime_env=None if private else {"env_vars": ENVIRONMENT})
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise UserError(f"cannot join the Ray cluster at {address}: {first_line(error)}.") from error


@contextmanager
def session(
    address: str | None = None,
    dashboard: bool = False,
    environment: Mapping[str, str] | None = None,
    token: str | None = None,
    leftovers: Sequence[Path] = (),
    agents: bool = True,
) -> Iterator[Session]:
    """Use the caller's Ray, join the named one, or run a private one on loopback until the block ends.

    With its `token`, the named one is another process's private Ray. `environment` is added to ours.
    However this process ends, a private Ray ends with it, and the folders in `leftovers` are removed.
    Without `agents` a private Ray is smaller, but takes no `runtime_env`, which Tune needs.
    """
    home = Path(tempfile.gettempdir(), f"hedgerow-home-{secrets.token_hex(8)}")
    with reaping([home, *leftovers]) as mark:
        if ray.is_initialized():
            yield Session()
            return
        address = address or os.environ.get("RAY_ADDRESS")
        address = None if address == "local" else address  # Ray would start one with none of our guards
        token = token if address else secrets.token_hex(32)
        settings = {**ENVIRONMENT, **(environment or {})}
        if token:  # Serve's replicas listen on every interface whatever we ask, and only this guards them
            settings.update(
                RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=token, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"
            )
        with variables_set(**settings), settings_reloaded(loopback_only=bool(token)), without_driver_logs():
            on_terminate = signal.getsignal(signal.SIGTERM)
            try:
                started = (
                    Session(_join(address, private=bool(token)))
                    if address
                    else Session(_embed(dashboard, agents, home, mark), token)
                )
                if callable(on_terminate) and threading.current_thread() is threading.main_thread():
                    signal.signal(signal.SIGTERM, on_terminate)  # Ray's own prints a stack trace
                yield started
            finally:
                ray.shutdown()

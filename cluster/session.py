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

import ray

from hedgerow.cluster.environment import environment as variables_set
from hedgerow.cluster.ray_internals import driver_logs, settings_reloaded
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


def _embed(dashboard: bool, logs: bool, home: Path, mark: Mapping[str, str]) -> str | None:
    # A Ray head asks cloud metadata services where it is, unless HOME has a cluster's config file.
    real_home = os.path.expanduser("~")
    home.mkdir(0o700)
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with variables_set(HOME=str(home), **mark):
        context = ray.init(
            "local",
            num_cpus=cores(),
            include_dashboard=dashboard,
            runtime_env={"env_vars": {"HOME": real_home}},
            logging_level=logging.ERROR,
            log_to_driver=logs,
        )
    return context.dashboard_url or None


def _join(address: str, logs: bool) -> str | None:
    try:
        context = ray.init(
            address, runtime_env={"env_vars": ENVIRONMENT}, logging_level=logging.ERROR, log_to_driver=logs
        )
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise UserError(f"cannot join the Ray cluster at {address}: {first_line(error)}.") from error
    return context.dashboard_url or None


@contextmanager
def session(
    address: str | None = None,
    dashboard: bool = False,
    environment: Mapping[str, str] | None = None,
    token: str | None = None,
    leftovers: Sequence[Path] = (),
    logs: bool = True,
) -> Iterator[Session]:
    """Use the caller's Ray, join the named one, or run a private one on loopback until the block ends.

    With its `token`, the named one is another process's private Ray. `environment` is added to ours.
    However this process ends, a private Ray ends with it, and the folders in `leftovers` are removed.
    Without `logs`, what workers print stays in Ray's own log files.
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
        with variables_set(**settings), settings_reloaded(loopback_only=bool(token)), driver_logs(logs):
            on_terminate = signal.getsignal(signal.SIGTERM)
            try:
                started = (
                    Session(_join(address, logs))
                    if address
                    else Session(_embed(dashboard, logs, home, mark), token)
                )
                if callable(on_terminate) and threading.current_thread() is threading.main_thread():
                    signal.signal(signal.SIGTERM, on_terminate)  # Ray's own prints a stack trace
                yield started
            finally:
                ray.shutdown()

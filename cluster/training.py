"""Running a build's stages: data-parallel under Ray Train on a cluster, and as plain tasks on one machine."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import psutil
import ray
import torch
from ray.exceptions import ObjectLostError
from ray.util.queue import Empty, Queue

from hedgerow.cluster.nodes import beside_driver, local_queue, working_nodes
from hedgerow.errors import UserError
from hedgerow.progress import Watcher, say, watched
from hedgerow.runtime.memory import release_memory
from hedgerow.training.examples import BATCH
from hedgerow.training.workers import data_parallel, worker

MOST_WORKERS = 8  # each then has four texts of a batch, and exchanging gradients takes as long as they do
RETRIES, ENDING_SECONDS = 3, 20


class Team(NamedTuple):
    """The workers that train one model, each on a node of its own."""

    workers: int
    cpus: int  # of each
    gpus: int = 0


def best_team(nodes: list[tuple[int, int]]) -> Team:
    """From each node's GPUs and CPUs. Workers wait for each other, so each gets what the smallest has.

    A GPU's step is quicker than any exchange, so it works alone. An autoscaler answers one CPU with a node.
    """
    gpus, cpus = max(nodes, default=(0, 1))
    sizes = [] if gpus else sorted((size for _, size in nodes), reverse=True)[:MOST_WORKERS]
    teams = [Team(count, size) for count, size in enumerate(sizes, 1) if count * size <= BATCH]
    return max([Team(1, min(cpus, BATCH), gpus), *teams], key=lambda team: team.workers * team.cpus)


def current_team() -> Team:
    """The best of the nodes that are up."""
    return best_team(list(working_nodes().values()))


def _call[T](threads: int, watcher: Watcher, work: Callable[..., T], *arguments: Any) -> T:
    torch.set_num_threads(threads)
    with watched(watcher if worker() == 0 else lambda _: None):
        result = work(*arguments)
    release_memory()  # training leaves gigabytes, and this worker may then sit idle
    return result


def _prepare_gloo() -> None:
    """Run on each worker before its process group forms."""
    # Gloo's thread spins on a lock, so on a busy core it must not preempt the thread that holds it.
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    # It would listen at the host name's address, which is often loopback.
    for name, addresses in psutil.net_if_addrs().items():
        if ray.util.get_node_ip_address() in [own.address for own in addresses]:
            os.environ.setdefault("GLOO_SOCKET_IFNAME", name)


def _serve_stages(config: dict[str, Queue]) -> None:
    """A Train worker's whole life: one stage after another, until it is handed None."""
    with data_parallel():
        while call := config["calls"].get():
            torch.distributed.barrier()  # or a quick worker could take another's copy of the call
            result = _call(*(ray.get(one) if isinstance(one, ray.ObjectRef) else one for one in call))
            if worker() == 0:
                config["results"].put([ray.put(result)])  # as a reference, which the queue need not unpack


def _fit(team: Team, queues: dict[str, Queue]) -> None:
    from ray import train  # takes a second, which one machine never needs to spend
    from ray.train.torch import TorchConfig, TorchTrainer

    class Backend(TorchConfig().backend_cls):  # type: ignore[misc]
        def on_start(self, group: Any, config: Any) -> None:
            group.execute(_prepare_gloo)
            super().on_start(group, config)

    @dataclass
    class Config(TorchConfig):
        backend_cls = Backend

    scaling = train.ScalingConfig(
        num_workers=team.workers, resources_per_worker={"CPU": team.cpus}, placement_strategy="STRICT_SPREAD"
    )
    with tempfile.TemporaryDirectory(prefix="hedgerow-train-") as scratch:
        TorchTrainer(
            _serve_stages,
            train_loop_config=queues,
            torch_config=Config(backend="gloo"),
            scaling_config=scaling,
            run_config=train.RunConfig(name="stages", storage_path=scratch),
        ).fit()


class _TrainRun:
    """One run of Ray Train serves every stage, since starting one takes longer than some stages do.

    A task holds it, so that cancelling the task ends it whatever it is waiting for.
    """

    def __init__(self, team: Team) -> None:
        self.team, self.queues = team, {"calls": local_queue(), "results": local_queue()}
        self.task = ray.remote(_fit).options(**beside_driver(), max_retries=0).remote(team, self.queues)

    def has_ended(self, timeout: float = 0) -> bool:
        return bool(ray.wait([self.task], timeout=timeout)[0])


class Trainer:
    """Runs one stage at a time, and starts it again on the nodes that are left if it loses a worker."""

    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self.running: _TrainRun | None = None

    def _alone(self, team: Team, call: list[Any]) -> list[Any]:
        task = ray.remote(_call).options(num_cpus=team.cpus, num_gpus=team.gpus, max_retries=RETRIES)
        result = task.remote(*call)
        # Ray retries a task whose node died, but would wait for ever for another as large.
        while max(working_nodes().values(), default=(0, 1)) >= (team.gpus, team.cpus):
            if ray.wait([result], timeout=2)[0]:
                return [ray.get(result)]
        ray.cancel(result, force=True)
        return []

    def _together(self, run: _TrainRun, call: list[Any]) -> list[Any]:
        shared = [one if isinstance(one, ray.ObjectRef) else ray.put(one) for one in call]
        run.queues["calls"].put_nowait_batch([shared] * run.team.workers)
        while not run.has_ended() and _fits(run.team):
            with suppress(Empty, ObjectLostError):
                return list(ray.get(run.queues["results"].get(timeout=1)))
        return []

    def start(self) -> Team:
        """Have the workers start, so that they are ready for the first stage."""
        if self.running:
            return self.running.team
        if (team := current_team()).workers > 1:
            self.running = _TrainRun(team)
        return team

    def run[T](self, work: Callable[..., T], *arguments: Any) -> T:
        """Call `work` on every worker. As with a task, a reference among the arguments is fetched."""
        for failures in range(1 + RETRIES):
            team, run = self.start(), self.running
            attempt = partial(self._together, run) if run else partial(self._alone, team)
            for result in attempt([team.cpus, self.watcher, work, *arguments]):
                return result
            if run and failures == RETRIES and run.has_ended():
                ray.get(run.task)  # raises what went wrong
            self.abort()
            if not failures:
                say("A worker was lost, so this stage starts again.")
        raise UserError(
            f"a worker was lost {1 + RETRIES} times in one stage: run the command again to resume."
        )

    def finish(self) -> None:
        """Have the idle workers end, and give back their CPUs."""
        if run := self.running:
            run.queues["calls"].put_nowait_batch([None] * run.team.workers)
            run.has_ended(ENDING_SECONDS)
        self.abort()

    def abort(self) -> None:
        """End the workers, whatever they are doing."""
        if self.running:
            ray.cancel(self.running.task, force=True)
        self.running = None


def _fits(team: Team) -> bool:
    """Ray Train would wait for ever for a node that died before its worker had started."""
    return sum(cpus >= team.cpus for _, cpus in working_nodes().values()) >= team.workers

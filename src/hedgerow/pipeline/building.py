"""A build. Each stage is a checkpointed Ray task, and this driver only puts them in order."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import ray
import torch

from hedgerow.actors.subpopulation import on_actors, start_hosts
from hedgerow.cluster.session import Session, largest_node, session
from hedgerow.cluster.workspace import Workspace, fingerprint, workspace
from hedgerow.compression.rounds import Round, Rung, compress_round
from hedgerow.config import LADDER, BuildConfig, require
from hedgerow.data.table import Source
from hedgerow.metrics import quality
from hedgerow.pipeline.budget import Budget, plan_budget
from hedgerow.pipeline.packaging import package
from hedgerow.pipeline.preparing import prepare
from hedgerow.progress import duration, say
from hedgerow.runtime.bundle import Bundle, check_replaceable, open_bundle
from hedgerow.training.dense import Dense, train_dense
from hedgerow.training.judging import Gate
from hedgerow.training.objective import Task
from hedgerow.training.transformer import Transformer
from hedgerow.tune.sweep import Sweep

T = TypeVar("T")


@ray.remote(max_retries=3)
def _with_threads(threads: int, work: Callable[..., T], *arguments: Any) -> T:
    torch.set_num_threads(threads)
    return work(*arguments)


def _stage(work: Callable[..., T], *arguments: Any) -> T:
    cpus, gpus = largest_node()
    return ray.get(
        _with_threads.options(num_cpus=cpus, num_gpus=gpus, name="stage").remote(cpus, work, *arguments)
    )


def _announce(cluster: Session, work: Workspace) -> None:
    say(f"Trial curves: tensorboard --logdir {work.folder / 'tune'}")
    if cluster.dashboard:
        (token := work.folder / "ray-token").write_text(cluster.token or "")
        asks = f" (it asks for the token in {token})" if cluster.token else ""
        say(f"Actors and logs: http://{cluster.dashboard}{asks}")


def _identity(model: Transformer, task: Task) -> str:
    """A base in a folder can change under the same name, so its weights count and not the name."""
    weights = [float(tensor.flatten()[::7].double().sum()) for tensor in model.state_dict().values()]
    splits = [(part.texts, part.classes.tolist()) for part in (task.train, task.validation)]
    return fingerprint(weights, splits, task.labels, task.flagged, task.vocabulary, task.seed)


def _check_dense(dense: Dense, gate: Gate) -> None:
    task = dense.task
    figures = quality(gate.truth, gate.dense, gate.classes)
    say(f"Dense model: validation accuracy {figures.accuracy:.3f}, macro F1 {figures.macro_f1:.3f}.")
    for label in task.flagged or (range(2) if gate.classes == 2 else ()):
        require(
            figures.recall[label] > 0 or figures.support[label] < 3,
            f'even the dense model finds no "{task.labels[label]}" text in validation, so nothing was shipped: '
            "add rows with that label, or give the build more --minutes.",
        )


def _climb(
    dense: Dense, key: str, config: BuildConfig, budget: Budget, gate: Gate, work: Workspace
) -> dict[str, Rung]:
    """Each rung is cut from the one below. One that loses too much is rolled back, and ends the ladder."""
    rungs, hosts = {key: Rung(0, dense.model, dense.logits)}, start_hosts()
    pinned = config.compression.rates
    for rate in sorted(set(pinned or LADDER) - {0}):
        weights = int(dense.model.block_weights * (1 - rate / 100))
        plan = Round(
            rate, weights, config.compression.sparsity, budget.swarm(config.seed), budget.rung_steps(rate)
        )
        below, key = rungs[key].model, fingerprint(key, plan)
        rung = work.once(
            f"rung-{key}", partial(_stage, compress_round, below, dense.task, plan, partial(on_actors, hosts))
        )
        verdicts = rung.logits.argmax(1)
        rolled_back = not pinned and gate.hopeless(verdicts)
        say(
            f"{rate}% cut: macro F1 {-gate.drop(verdicts):+.1f} points, {'rolled back' if rolled_back else 'kept'}."
        )
        if rolled_back:
            break
        rungs[key] = rung
    for host in hosts:
        ray.kill(host)
    return rungs


def build(data: Source, out: Path, config: BuildConfig, address: str | None = None) -> Bundle:
    start, out = time.monotonic(), out.resolve()
    check_replaceable(out)
    model, task = prepare(data, config)
    with workspace(out) as work, session(address, dashboard=True) as cluster:
        _announce(cluster, work)
        key = _identity(model, task)
        budget = work.once(
            f"budget-{fingerprint(key, config)}", partial(_stage, plan_budget, model, task, config)
        )
        steps = budget.dense_steps
        schedule = (steps, steps, 0) if config.plain else (steps, budget.clean_steps, budget.taught_texts)
        key = fingerprint(key, schedule)
        resuming = " Resuming from its checkpoints." if work.has(f"dense-{key}") else ""
        say(f"A whole build takes about {duration(budget.seconds)} here.{resuming}")
        dense = work.once(f"dense-{key}", partial(_stage, train_dense, model, task, *schedule))
        del model
        gate = Gate(
            task.validation.classes, dense.logits.argmax(1), len(task.labels), config.compression.max_drop
        )
        _check_dense(dense, gate)
        rungs = (
            {key: Rung(0, dense.model, dense.logits)}
            if config.plain
            else _climb(dense, key, config, budget, gate, work)
        )
        sweep = Sweep(dense, rungs, gate, budget.finishing_steps, work)
        choice = sweep.plain() if config.plain else sweep.choose(config.compression.rates)
        package(out, config, dense, gate, choice, sweep.candidates)
        work.forget_the_rest()
    say(f"Built {out} in {duration(time.monotonic() - start)}.")
    return open_bundle(out)

"""A build. Each stage is a checkpointed Ray task, and this driver only puts them in order."""

from functools import partial
from pathlib import Path

import ray

from hedgerow.actors.subpopulation import on_actors, start_hosts
from hedgerow.cluster.session import session
from hedgerow.cluster.workspace import Workspace, fingerprint, workspace
from hedgerow.compression.rounds import Round, Rung, compress_round, weights_left
from hedgerow.config import LADDER, SPARSITY, BuildConfig, require
from hedgerow.data.table import Source
from hedgerow.metrics import quality
from hedgerow.pipeline.budget import PARTICLES, TrainingBudget, plan_budget
from hedgerow.pipeline.packaging import package
from hedgerow.pipeline.preparing import prepare
from hedgerow.pipeline.stages import announce, stage
from hedgerow.progress import duration, say
from hedgerow.training.data import TrainingData
from hedgerow.training.judging import QualityCheck
from hedgerow.training.teacher import Teacher, train_teacher
from hedgerow.training.transformer import Model
from hedgerow.tune.sweep import Sweep

LADDER_SLACK = 2.0  # points past --max-drop at which climbing stops
KNOWN_LABELS_LR_SCALE = 0.4  # a classifier that already knows the labels should keep what it has learnt


def _identity(model: Model, task: TrainingData) -> str:
    """A base in a folder can change under the same name, so its weights count and not the name."""
    weights = [float(tensor.flatten()[::7].double().sum()) for tensor in model.state_dict().values()]
    splits = [(part.texts, part.classes.tolist()) for part in (task.train, task.validation)]
    return fingerprint(weights, splits, task.labels, task.flagged, task.vocabulary, task.seed)


def _check_dense(dense: Teacher, gate: QualityCheck) -> None:
    task = dense.task
    figures = quality(gate.truth, gate.dense, gate.classes)
    say(f"Dense model: validation accuracy {figures.accuracy:.3f}, macro F1 {figures.macro_f1:.3f}.")
    for label in task.flagged or (range(2) if gate.classes == 2 else ()):
        require(
            figures.recall[label] > 0 or figures.support[label] < 3,
            f'even the dense model finds no "{task.labels[label]}" text, so nothing was shipped: '
            "add rows with that label, or give the build more --minutes.",
        )


def climb(
    dense: Teacher,
    shared: ray.ObjectRef,
    key: str,
    config: BuildConfig,
    budget: TrainingBudget,
    gate: QualityCheck,
    work: Workspace,
) -> dict[str, Rung]:
    """Each rung is cut from the one below. One that loses too much is rolled back. `shared` is the task."""
    rungs, hosts = {key: Rung(0, dense.model, dense.logits)}, start_hosts(PARTICLES)
    pinned = config.compression.rates
    for rate in sorted(set(pinned or LADDER) - {0}):
        weights = weights_left(dense.model, rate)
        plan = Round(rate, weights, SPARSITY, budget.swarm(rate, config.seed), budget.rung_steps(rate))
        below, key = rungs[key].model, fingerprint(key, plan)
        rung = work.once(
            f"rung-{key}", partial(stage, compress_round, below, shared, plan, partial(on_actors, hosts))
        )
        verdicts = rung.logits.argmax(1)
        rolled_back = not pinned and gate.hopeless(verdicts, LADDER_SLACK)
        say(
            f"{rate}% cut: macro F1 {-gate.drop(verdicts):+z.1f} points seen, "
            f"{-gate.cautious_drop(verdicts):+z.1f} to be safe, "
            f"{'rolled back' if rolled_back else 'kept'}."
        )
        if rolled_back:
            break
        rungs[key] = rung
    for host in hosts:
        ray.kill(host)
    return rungs


def _schedule(config: BuildConfig, budget: TrainingBudget) -> tuple[int, int, int]:
    """The dense model's steps, how many of them are clean, and how many texts it then teaches."""
    if config.hot_fix:
        return 0, 0, 0
    return budget.dense_steps, budget.clean_steps, 0 if config.plain else budget.taught_texts


def build(data: Source, out: Path, config: BuildConfig, address: str | None) -> None:
    model, task, knows_labels = prepare(data, config)
    with workspace(out) as work, session(address, dashboard=True) as cluster:
        announce(cluster, work)
        key = _identity(model, task)
        budget = work.once(
            f"budget-{fingerprint(key, config)}", partial(stage, plan_budget, model, task, config)
        )
        schedule, lr_scale = _schedule(config, budget), KNOWN_LABELS_LR_SCALE if knows_labels else 1.0
        key = fingerprint(key, schedule)
        resuming = " Resuming from its checkpoints." if work.has(f"dense-{key}") else ""
        say(f"A whole build takes about {duration(budget.seconds)} here.{resuming}")
        dense = work.once(f"dense-{key}", partial(stage, train_teacher, model, task, *schedule, lr_scale))
        del model
        gate, shared = dense.gate(config.compression.max_drop), ray.put(dense.task)
        _check_dense(dense, gate)
        uncut = config.plain or config.hot_fix
        rungs = (
            {key: Rung(0, dense.model, dense.logits)}
            if uncut
            else climb(dense, shared, key, config, budget, gate, work)
        )
        sweep = Sweep(dense, shared, rungs, gate, budget.finishing_steps, work)
        if uncut:
            choice = sweep.uncut(heads=config.hot_fix)
        else:
            choice = sweep.pinned(rates) if (rates := config.compression.rates) else sweep.fastest()
        package(out, config, budget, dense, gate, choice, sweep.candidates, work, {})

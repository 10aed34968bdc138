"""Running a wave of trials under Ray Tune."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import torch
from ray import tune
from ray.tune.search import BasicVariantGenerator

from hedgerow.cluster.environment import environment
from hedgerow.cluster.failures import unwrapped
from hedgerow.cluster.nodes import beside_driver, total_cpus, working_nodes
from hedgerow.cluster.workspace import Workspace
from hedgerow.progress import Watcher, say, watched
from hedgerow.training.judging import QualityCheck
from hedgerow.training.storage import to_files
from hedgerow.tune.trial import TRIALS, Trial, run_trial

LOGS = "tune"  # the part of the work folder that TensorBoard reads
# Pickles, for a restore that we never ask for.
TUNE_STATE = ("*.pkl", "experiment_state-*", "basic-variant-state-*")
TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S": "0",
}


def _unless_exiting(unraisable: Any) -> None:
    """Ray signals a finished trial's process while it exits, which would print a stack trace."""
    if unraisable.exc_type is not SystemExit:
        sys.__unraisablehook__(unraisable)


@dataclass(frozen=True)
class Shared:
    """What all the trials of a build have in common."""

    data: ray.ObjectRef  # the teacher's, which each node then fetches only once
    probes: list[str]
    check: QualityCheck
    watcher: Watcher


@dataclass(frozen=True)
class Job:
    """A trial, the model that it starts from, and the name of its checkpoint."""

    trial: Trial
    model: ray.ObjectRef
    name: str


def _job_at(config: dict[str, Any], jobs: Sequence[Job]) -> Job:
    return next(job for job in jobs if job.trial.point == config)


def _trainable(config: dict[str, Any], jobs: list[Job], shared: Shared, seconds: float, work: Any) -> None:
    sys.unraisablehook = _unless_exiting
    torch.set_num_threads(int(tune.get_context().get_trial_resources().required_resources["CPU"]))
    job, check = _job_at(config, jobs), shared.check
    with watched(lambda point: point.run == job.trial.run and shared.watcher(point)):
        candidate = run_trial(ray.get(job.model), ray.get(shared.data), shared.probes, job.trial, seconds)
    ray.get(work.save.remote(job.name, to_files(candidate)))
    if candidate:
        verdicts, exported = candidate.verdicts, candidate.exported
        figures = {"macro_f1": check.macro_f1(verdicts), "drop": check.drop(verdicts)}
        tune.report(figures | {"latency_ms": 1000 * exported.seconds, "size_mb": len(exported.file) / 1e6})


class _Narrator(tune.Callback):
    def __init__(self, varied: bool) -> None:
        self.line = "Trial at {rate}%" + ", {sparsity}% zeros and learning rate {learning_rate:g}" * varied
        self.line += ": macro F1 {macro_f1:.3f}, {latency_ms:.2f} ms a text, {size_mb:.1f} MB."

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        trial.evaluated_params = (
            trial.config
        )  # TensorBoard's hyperparameters, which Tune omits for given points

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: Any, **info: Any) -> None:
        if "macro_f1" in result:
            say(self.line.format_map(trial.config | result))


def run_on_tune(jobs: Sequence[Job], shared: Shared, folder: Path, cpus: int, seconds: float) -> None:
    """Run the jobs on this many CPUs, with `seconds` of training for all of them together.

    Trials hand their results to an actor on the driver's node, so no shared disk is needed.
    """
    work = ray.remote(Workspace).options(**beside_driver()).remote(folder)
    nodes, points = working_nodes().values(), [job.trial.point for job in jobs]
    # A trial that fits the smallest node can start again on any other.
    each = max(1, min([min(cpus, total_cpus()) // len(jobs), *(size for _, size in nodes)]))
    turns = -(-len(jobs) // max(1, cpus // each))
    trainable = tune.with_parameters(_trainable, jobs=jobs, shared=shared, seconds=seconds / turns, work=work)
    space = {name: sorted({point[name] for point in points}) for name in points[0]}

    def title(trial: Any) -> str:
        return _job_at(trial.config, jobs).trial.title

    with environment(**TUNE_ENVIRONMENT):
        results = tune.Tuner(
            tune.with_resources(trainable, {"cpu": each, "gpu": max(nodes, default=(0, 0))[0] / 2}),
            param_space={name: tune.choice(values) for name, values in space.items()},
            tune_config=tune.TuneConfig(
                search_alg=BasicVariantGenerator(points_to_evaluate=points),
                num_samples=len(points),
                reuse_actors=True,
                trial_name_creator=title,
                trial_dirname_creator=title,
            ),
            run_config=tune.RunConfig(
                name=TRIALS,
                storage_path=str(folder / LOGS),
                verbose=0,
                callbacks=[_Narrator(len(points) > len({(p["rate"], p["partition"]) for p in points}))],
                failure_config=tune.FailureConfig(max_failures=2),
            ),
        ).fit()
    for pattern in TUNE_STATE:
        for path in (folder / LOGS).rglob(pattern):
            path.unlink()
    if results.errors:
        raise unwrapped(results.errors[0])

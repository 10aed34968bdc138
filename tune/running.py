"""Running a wave of trials under Ray Tune."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import torch
from ray import tune
from ray.exceptions import RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from hedgerow.cluster.environment import environment
from hedgerow.cluster.nodes import largest_node, working_nodes
from hedgerow.cluster.workspace import Workspace, fingerprint
from hedgerow.errors import UserError
from hedgerow.metrics import Bools, Floats
from hedgerow.progress import say
from hedgerow.training.judging import QualityCheck
from hedgerow.training.storage import to_files
from hedgerow.tune.trial import Trial, run_trial

TUNE_STATE = (
    "*.pkl",
    "experiment_state-*",
    "basic-variant-state-*",
)  # pickles, for a restore that we never ask for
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
    """What all the trials of a wave have in common."""

    data: ray.ObjectRef
    probes: list[str]
    check: QualityCheck
    may_stop: bool


def _trainable(config: dict[str, Any], jobs: Mapping[str, Any], shared: Shared, work: Any) -> None:
    sys.unraisablehook = _unless_exiting
    torch.set_num_threads(int(tune.get_context().get_trial_resources().required_resources["CPU"]))
    check, (trial, model) = shared.check, jobs[config["name"]]

    def report(verdicts: Bools, **more: float) -> None:
        tune.report(
            {"rate": trial.rate, "macro_f1": check.macro_f1(verdicts), "drop": check.drop(verdicts), **more}
        )

    def go_on(logits: Floats) -> bool:
        # A trial is judged against the dense model. Against each other, high rates would always lose.
        verdicts = check.verdicts(logits)
        report(verdicts, stopped=(stop := shared.may_stop and check.hopeless(verdicts)))
        return not stop

    candidate = run_trial(ray.get(model), ray.get(shared.data), shared.probes, trial, go_on)
    ray.get(work.save.remote(config["name"], to_files(candidate)))
    if candidate:
        exported = candidate.exported
        report(candidate.verdicts, latency_ms=1000 * exported.seconds, size_mb=len(exported.file) / 1e6)


class _Narrator(tune.Callback):
    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        line = f"Trial at {result['rate']}%: macro F1 {result['macro_f1']:.3f}"
        if "size_mb" in result:
            say(f"{line}, {result['latency_ms']:.2f} ms a text, {result['size_mb']:.1f} MB.")
        elif result["stopped"]:
            say(f"{line}, too far below the dense model: stopped early.")


def run_on_tune(jobs: Mapping[str, tuple[Trial, ray.ObjectRef]], shared: Shared, folder: Path) -> None:
    """Each job is a trial and its model. Its result is stored in `folder` under the job's name.

    Trials hand their results to an actor on the driver's node, so no shared disk is needed.
    """
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    work = ray.remote(Workspace).options(num_cpus=0, scheduling_strategy=here).remote(folder)
    trainable = tune.with_parameters(_trainable, jobs=jobs, shared=shared, work=work)
    trials = {name: trial for name, (trial, _) in jobs.items()}
    (gpus, _), cpus = largest_node(), [cpus for _, cpus in working_nodes().values()]
    # A trial that fits the smallest node can start again on any other.
    each = min([sum(cpus) // len(trials), *cpus])
    resources = {"cpu": max(1, each), "gpu": gpus / 2}

    def title(trial: Any) -> str:
        own = trials[trial.config["name"]]
        return f"rate{own.rate}-part{(own.part or 0) + 1}-{trial.trial_id}"

    with environment(**TUNE_ENVIRONMENT):
        results = tune.Tuner(
            tune.with_resources(trainable, resources),
            param_space={"name": tune.grid_search(list(trials))},
            tune_config=tune.TuneConfig(
                reuse_actors=True, trial_name_creator=title, trial_dirname_creator=title
            ),
            run_config=tune.RunConfig(
                name=fingerprint(trials),
                storage_path=str(folder / "tune"),
                verbose=0,
                callbacks=[_Narrator()],
                failure_config=tune.FailureConfig(max_failures=2),
            ),
        ).fit()
    for pattern in TUNE_STATE:
        for path in (folder / "tune").rglob(pattern):
            path.unlink()
    if results.errors:
        error: BaseException = results.errors[0]
        while isinstance(error, UserError) and isinstance(error, RayTaskError):  # such as a full disk
            error = error.cause
        raise error

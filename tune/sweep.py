"""Running trials under Ray Tune, fastest rates first, until three versions qualify."""

import os
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Any
from unittest import mock

import ray
import torch
from ray import tune
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from hedgerow.cluster.nodes import largest_node, working_nodes
from hedgerow.cluster.workspace import Workspace, fingerprint
from hedgerow.compression.rounds import Rung
from hedgerow.config import VERSIONS, require
from hedgerow.metrics import Ints, quality
from hedgerow.progress import say
from hedgerow.training.dense import Dense
from hedgerow.training.judging import Gate
from hedgerow.tune.choosing import Choice, fastest_within, together
from hedgerow.tune.trial import FINISHING_PACE, Candidate, Trial, run_trial

FIRST_WAVE, LATER_WAVES = 4, 2
TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S": "0",
}


def _trainable(config: dict[str, Any], jobs: Mapping[str, Any], shared: Any, shelf: Any) -> None:
    torch.set_num_threads(int(tune.get_context().get_trial_resources().required_resources["CPU"]))
    task, attacked, gate, may_stop = shared
    trial, model = jobs[config["name"]]

    def report(verdicts: Ints, **more: float) -> None:
        macro_f1 = quality(gate.truth, verdicts, gate.classes).macro_f1
        tune.report({"rate": trial.rate, "macro_f1": macro_f1, "drop": gate.drop(verdicts), **more})

    def go_on(verdicts: Ints) -> bool:
        # A trial is judged against the dense model. Against each other, high rates would always lose.
        stop = may_stop and gate.hopeless(verdicts)
        report(verdicts, stopped=stop)
        return not stop

    candidate = run_trial(ray.get(model), ray.get(task), attacked, trial, go_on)
    ray.get(shelf.write.remote(config["name"], pickle.dumps(candidate)))  # so the actor needs no torch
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


@dataclass
class Sweep:
    dense: Dense
    task: ray.ObjectRef  # the dense model's, which each node then fetches only once
    rungs: Mapping[str, Rung]  # by checkpoint key, lowest rate first
    gate: Gate
    steps: Callable[[int], int]
    work: Workspace
    candidates: list[Candidate] = field(default_factory=list)

    def _run(self, trials: Sequence[Trial], may_stop: bool) -> list[Candidate]:
        """Trials hand their results to an actor on the driver's node, so no shared disk is needed."""
        rungs = {rung.rate: (key, rung.model) for key, rung in self.rungs.items()}
        names = {
            f"trial-{fingerprint(rungs[t.rate][0], t, may_stop and self.gate.max_drop)}": t for t in trials
        }
        if jobs := {
            name: (t, ray.put(rungs[t.rate][1])) for name, t in names.items() if not self.work.has(name)
        }:
            here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
            shelf = (
                ray.remote(Workspace).options(num_cpus=0, scheduling_strategy=here).remote(self.work.folder)
            )
            shared = self.task, self.dense.attacked, self.gate, may_stop
            self._fit(
                tune.with_parameters(_trainable, jobs=jobs, shared=shared, shelf=shelf),
                {n: j[0] for n, j in jobs.items()},
            )
        return [candidate for name in names if (candidate := self.work.load(name))]

    def _fit(self, trainable: Any, trials: Mapping[str, Trial]) -> None:
        (gpus, _), cpus = largest_node(), [cpus for _, cpus in working_nodes().values()]
        # A trial that fits the smallest node can start again on any other.
        each = min([sum(cpus) // len(trials), *cpus])
        resources = {"cpu": max(1, each), "gpu": gpus / 2}

        def title(trial: Any) -> str:
            own = trials[trial.config["name"]]
            return f"rate{own.rate}-part{own.part + 1}-{trial.trial_id}"

        with mock.patch.dict(os.environ, TUNE_ENVIRONMENT):
            results = tune.Tuner(
                tune.with_resources(trainable, resources),
                param_space={"name": tune.grid_search(list(trials))},
                tune_config=tune.TuneConfig(
                    reuse_actors=True, trial_name_creator=title, trial_dirname_creator=title
                ),
                run_config=tune.RunConfig(
                    name=fingerprint(trials),
                    storage_path=str(self.work.folder / "tune"),
                    verbose=0,
                    callbacks=[_Narrator()],
                    failure_config=tune.FailureConfig(max_failures=2),
                ),
            ).fit()
        if results.errors:
            raise results.errors[0]

    def _all_of(self, trials: Sequence[Trial]) -> Choice:
        versions = self._run(trials, may_stop=False)
        self.candidates += versions
        require(
            len(versions) == len(trials),
            "exporting changed a version's scores even in float, so nothing was shipped.",
        )
        for version in versions:
            require(
                not self.gate.abandons_a_class(version.verdicts),
                f"the {version.rate}% version misses most texts of one label, so nothing was "
                "shipped: use lower --rates.",
            )
        return together(versions)

    def uncut(self, heads: bool) -> Choice:
        """The dense model alone, as one version."""
        return self._all_of([Trial(0, 0, 0, heads)])

    def pinned(self, rates: Sequence[int], pace: float = FINISHING_PACE) -> Choice:
        three = enumerate(sorted(islice(cycle(rates), VERSIONS)))
        return self._all_of([Trial(rate, part, self.steps(rate), pace=pace) for part, rate in three])

    def fastest(self) -> Choice:
        rates = [rung.rate for rung in reversed(list(self.rungs.values()))] + [0] * (VERSIONS - 1)
        waiting = [Trial(rate, n % VERSIONS, self.steps(rate)) for n, rate in enumerate(rates)]
        if (nodes := len(working_nodes())) > FIRST_WAVE:
            # Spare nodes run later waves ahead. The choice is still made wave by wave, as on one node.
            self._run(waiting[:nodes][::-1], may_stop=True)
        while waiting:
            size = LATER_WAVES if len(waiting) < len(rates) else FIRST_WAVE
            self.candidates += self._run(waiting[:size][::-1], may_stop=True)  # the slowest starts first
            del waiting[:size]
            if choice := fastest_within(self.candidates, self.gate):
                return choice
        say("No three finished versions stay within --max-drop, so the dense model is shipped uncut.")
        return self._all_of([Trial(0, part, 0, heads=False) for part in range(VERSIONS)])

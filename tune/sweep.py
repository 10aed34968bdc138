"""Which trials to run: the fastest rates first, until three versions qualify."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice

import ray

from hedgerow.cluster.nodes import working_nodes
from hedgerow.cluster.workspace import Workspace, fingerprint
from hedgerow.compression.rounds import Rung
from hedgerow.config import VERSIONS, require
from hedgerow.progress import say
from hedgerow.training.judging import QualityCheck
from hedgerow.training.teacher import Teacher
from hedgerow.tune.choosing import Choice, fastest_within, together
from hedgerow.tune.running import run_on_tune
from hedgerow.tune.trial import FINISHING_LR_SCALE, Candidate, Trial

FIRST_WAVE, LATER_WAVES = 4, 2


@dataclass
class Sweep:
    dense: Teacher
    task: ray.ObjectRef  # the dense model's, which each node then fetches only once
    rungs: Mapping[str, Rung]  # by checkpoint key, lowest rate first
    gate: QualityCheck
    steps: Callable[[int], int]
    work: Workspace
    candidates: list[Candidate] = field(default_factory=list)

    def _run(self, trials: Sequence[Trial], may_stop: bool) -> list[Candidate]:
        rungs = {rung.rate: (key, rung.model) for key, rung in self.rungs.items()}
        names = {
            f"trial-{fingerprint(rungs[t.rate][0], t, may_stop and self.gate.max_drop)}": t for t in trials
        }
        waiting = {name: trial for name, trial in names.items() if not self.work.has(name)}
        if jobs := {name: (trial, ray.put(rungs[trial.rate][1])) for name, trial in waiting.items()}:
            run_on_tune(jobs, (self.task, self.dense.attacked, self.gate, may_stop), self.work.folder)
        return [candidate for name in names if (candidate := self.work.load(name))]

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

    def pinned(self, rates: Sequence[int], lr_scale: float = FINISHING_LR_SCALE) -> Choice:
        three = enumerate(sorted(islice(cycle(rates), VERSIONS)))
        return self._all_of([Trial(rate, part, self.steps(rate), lr_scale=lr_scale) for part, rate in three])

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

"""Which trials to run: the fastest rates first, until three versions qualify."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import ray

from hedgerow.cluster.nodes import working_nodes
from hedgerow.cluster.workspace import Workspace, fingerprint
from hedgerow.config import require
from hedgerow.progress import say
from hedgerow.training.judging import QualityCheck
from hedgerow.training.storage import from_files
from hedgerow.training.transformer import Model
from hedgerow.tune.choosing import Choice, fastest_within, together
from hedgerow.tune.running import Shared, run_on_tune
from hedgerow.tune.trial import Candidate, Trial

FIRST_WAVE, LATER_WAVES = 4, 2


@dataclass(frozen=True)
class Entry:
    """A trial, and the model that it starts from."""

    trial: Trial
    model: Model
    key: str  # the fingerprint of all that went into that model


@dataclass
class Sweep:
    """Runs trials on Tune, each at most once, and remembers those that finished."""

    data: ray.ObjectRef  # the teacher's, which each node then fetches only once
    probes: list[str]
    check: QualityCheck
    work: Workspace
    candidates: list[Candidate] = field(default_factory=list)

    def _run(self, entries: Sequence[Entry], may_stop: bool) -> list[Candidate]:
        names = {f"trial-{fingerprint(e.key, e.trial, may_stop and self.check.max_drop)}": e for e in entries}
        if jobs := {
            name: (e.trial, ray.put(e.model)) for name, e in names.items() if not self.work.has(name)
        }:
            run_on_tune(jobs, Shared(self.data, self.probes, self.check, may_stop), self.work.folder)
        finished = (from_files(self.work.load(name), Candidate | None) for name in names)
        return [candidate for candidate in finished if candidate]

    def all_of(self, entries: Sequence[Entry]) -> Choice:
        """Every entry becomes a version, whatever that costs in macro F1."""
        versions = self._run(entries, may_stop=False)
        self.candidates += versions
        require(
            len(versions) == len(entries),
            "exporting changed a version's scores even in float, so nothing was shipped.",
        )
        for version in versions:
            require(
                not self.check.abandons_a_label(version.verdicts),
                f"the {version.trial.rate}% version misses most texts of one label, so nothing was "
                "shipped: use lower --rates.",
            )
        return together(versions, self.check.rule)

    def fastest(self, entries: Sequence[Entry]) -> Choice:
        """The fastest three that qualify. Entries go from the highest rate down to three uncut ones."""
        waiting = list(entries)
        if (nodes := len(working_nodes())) > FIRST_WAVE:
            # Spare nodes run later waves ahead. The choice is still made wave by wave, as on one node.
            self._run(waiting[:nodes][::-1], may_stop=True)
        while waiting:
            size = LATER_WAVES if len(waiting) < len(entries) else FIRST_WAVE
            self.candidates += self._run(waiting[:size][::-1], may_stop=True)  # the slowest starts first
            del waiting[:size]
            if choice := fastest_within(self.candidates, self.check):
                return choice
        say("No three finished versions stay within --max-drop, so the dense model is shipped uncut.")
        uncut = [entry for entry in entries if not entry.trial.rate]
        return self.all_of([replace(e, trial=replace(e.trial, steps=0, heads=False)) for e in uncut])

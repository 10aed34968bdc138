"""Which trials to run: the fastest rates first, until three versions qualify."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby

import ray

from hedgerow.cluster.nodes import total_cpus
from hedgerow.cluster.workspace import Workspace, fingerprint
from hedgerow.config import require
from hedgerow.progress import say
from hedgerow.training.storage import from_files
from hedgerow.training.transformer import Model
from hedgerow.tune.choosing import Choice, fastest_within, together
from hedgerow.tune.running import Job, Shared, run_on_tune
from hedgerow.tune.trial import Candidate, Trial

FIRST_WAVE, LATER_WAVES = 4, 2  # rungs
SMALLEST_SHARE = 4  # CPUs for each trial, beyond which more trials at once gain more than more threads


@dataclass(frozen=True)
class Entry:
    """A trial, and the model that it starts from."""

    trial: Trial
    model: Model
    key: str  # the fingerprint of all that went into that model

    @property
    def name(self) -> str:
        """That of its checkpoint."""
        return f"trial-{fingerprint(self.key, self.trial)}"


def waves(trials: Sequence[Trial]) -> list[list[Trial]]:
    """In the order given. The trials that differ only in sparsity or learning rate stay together."""
    rungs = [list(own) for _, own in groupby(trials, lambda trial: (trial.rate, trial.part))]
    starts = [0, *range(FIRST_WAVE, len(rungs), LATER_WAVES), len(rungs)]
    return [sum(rungs[start:end], []) for start, end in zip(starts, starts[1:], strict=False)]


@dataclass
class Sweep:
    """Runs trials on Tune, each at most once, and remembers those that finished.

    `begin` hears of each wave that the build waits for, and gives the seconds that it may train for.
    """

    shared: Shared
    work: Workspace
    begin: Callable[[Sequence[Trial]], float] = lambda _: math.inf
    candidates: list[Candidate] = field(default_factory=list)
    ahead: threading.Thread | None = None

    def _launch(self, entries: Sequence[Entry], cpus: int, seconds: float) -> None:
        slowest_first = sorted(entries, key=lambda entry: entry.trial.rate)
        jobs = [Job(entry.trial, ray.put(entry.model), entry.name) for entry in slowest_first]
        run_on_tune(jobs, self.shared, self.work.folder, cpus, seconds)

    def _undone(self, entries: Sequence[Entry]) -> list[Entry]:
        return [entry for entry in entries if not self.work.has(entry.name)]

    def run_ahead(self, entries: Sequence[Entry], cpus: int) -> None:
        """Start these on CPUs that the cutting leaves idle, unless earlier ones are still using them."""

        def launch(undone: list[Entry]) -> None:
            with suppress(Exception):  # the sweep runs any that it needs again, and then reports the failure
                self._launch(undone, cpus, math.inf)

        if cpus > 0 and not (self.ahead and self.ahead.is_alive()) and (undone := self._undone(entries)):
            self.ahead = threading.Thread(target=launch, args=[undone], daemon=True)
            self.ahead.start()

    def wait(self) -> None:
        """For the trials that ran ahead. Ray would end this whole process if it shut down under them."""
        if self.ahead:
            self.ahead.join()

    def _run(self, entries: Sequence[Entry], next_waves: Sequence[Entry] = ()) -> list[Candidate]:
        """CPUs that these leave idle run `next_waves` ahead. The choice is still made wave by wave."""
        if undone := self._undone(entries):
            room = max(0, total_cpus() // SMALLEST_SHARE - len(undone))
            undone += self._undone(next_waves)[:room]
            self._launch(undone, total_cpus(), self.begin([entry.trial for entry in undone]))
        finished = (from_files(self.work.load(entry.name), Candidate | None) for entry in entries)
        self.candidates += (new := [candidate for candidate in finished if candidate])
        return new

    def best_of_each(self, entries: Sequence[Entry]) -> Choice:
        """The best trial of each partition becomes a version, whatever that costs in macro F1."""
        check = self.shared.check
        worst_first = sorted(
            self._run(entries), key=lambda one: -check.cautious_drop(check.at_best(one.verdicts))
        )
        versions = {candidate.trial.part or 0: candidate for candidate in worst_first}
        require(
            len(versions) == len({entry.trial.part for entry in entries}),
            "exporting changed a version's scores even in float, so nothing was shipped.",
        )
        for version in versions.values():
            require(
                not check.abandons_a_label(version.verdicts),
                f"the {version.trial.rate}% version misses most texts of one label, so nothing was "
                "shipped: use lower --rates.",
            )
        return together([versions[part] for part in sorted(versions)], check)

    def fastest(self, entries: Sequence[Entry]) -> list[Choice]:
        """The fastest trios that qualify. Entries go from the highest rate down to uncut ones."""
        waiting = {entry.trial: entry for entry in entries}
        uncut = {entry.trial.part: entry for entry in entries if not entry.trial.rate}
        for wave in waves(list(waiting)):
            self._run([waiting.pop(trial) for trial in wave], list(waiting.values()))
            if choices := fastest_within(self.candidates, self.shared.check):
                return choices
        say("No three finished versions stay within --max-drop, so the dense model is shipped uncut.")
        frozen = [replace(entry, trial=Trial(0, part, 0, heads=False)) for part, entry in uncut.items()]
        return [self.best_of_each(frozen)]

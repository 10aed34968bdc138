"""Following a recipe. Each stage runs on the workers and is checkpointed. This driver puts them in order."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import ray

from hedgerow.actors.subpopulation import on_actors, swarm_hosts
from hedgerow.cluster.nodes import total_cpus
from hedgerow.cluster.workspace import fingerprint
from hedgerow.compression.rounds import Round, Rung, compress_round
from hedgerow.config import require
from hedgerow.data.strings import listed, printable
from hedgerow.export.running import int8_encoder
from hedgerow.metrics import Floats, quality
from hedgerow.pipeline.budget import PARTICLES
from hedgerow.pipeline.estimate import Estimate
from hedgerow.pipeline.ladder import Start, climb
from hedgerow.pipeline.recipe import Recipe
from hedgerow.pipeline.screening import TrainedScreen, Written, train_screen
from hedgerow.pipeline.stages import Stages
from hedgerow.progress import say
from hedgerow.training.data import TrainingData
from hedgerow.training.judging import FEWEST_JUDGED, QualityCheck
from hedgerow.training.teacher import Teacher, train_teacher
from hedgerow.training.transformer import Model
from hedgerow.tune.choosing import Choice
from hedgerow.tune.running import LOGS, Shared
from hedgerow.tune.sweep import Entry, Sweep
from hedgerow.tune.trial import Candidate, Trial


@dataclass(frozen=True)
class Trained:
    """What following a recipe gives."""

    teacher: Teacher
    choices: Sequence[Choice]  # the first that keeps --max-drop as a whole bundle is shipped
    tried: Sequence[Candidate]
    screen: TrainedScreen | None = None


def data_key(data: TrainingData) -> str:
    """The fingerprint of what a model will learn."""
    splits = [(part.texts, part.targets.tobytes()) for part in (data.train, data.validation)]
    return fingerprint(splits, data.labels, data.rule, data.vocabulary, data.seed, data.tokenizer.truncation)


def _check_teacher(labels: Sequence[str], check: QualityCheck) -> None:
    figures, rule = quality(check.truth, check.dense), check.rule
    say(
        f"Dense model: macro F1 {check.macro_f1(check.dense):.3f} and "
        f"accuracy {figures.accuracy:.3f} on validation."
    )
    if rare := [label for label, judged in zip(labels, check.judged, strict=True) if not judged]:
        say(
            f"Under {FEWEST_JUDGED} validation texts have {listed(rare)}. Those labels are learnt, but "
            "may be unreliable, and the build's macro F1 leaves them out."
        )
    vital = rule.flagged or (range(len(labels)) if rule.multi_label or len(labels) == 2 else ())
    testable = [label for label in vital if figures.support[label] >= 3]
    missed = [printable(labels[label]) for label in testable if not figures.recall[label]]
    require(
        not missed or (rule.multi_label and len(missed) < len(testable)),
        f'even the dense model finds no "{missed and missed[0]}" text, so nothing was shipped: '
        "add rows with that label, or give the build more --minutes.",
    )


def _entries(trials: Sequence[Trial], rungs: dict[int, Start]) -> list[Entry]:
    return [Entry(t, rungs[t.rate].model, rungs[t.rate].key) for t in trials if t.rate in rungs]


def cut_rungs(
    dense: Start, recipe: Recipe, estimate: Estimate, stages: Stages, sweep: Sweep
) -> dict[int, Start]:
    """Climb the ladder on the workers, while any CPUs that they leave idle start on the trials."""
    rungs, check, timetable = {0: dense}, sweep.shared.check, stages.timetable
    with swarm_hosts(PARTICLES) as hosts:

        def cut(start: Start, plan: Round, later: Sequence[Round]) -> tuple[Start, Floats]:
            timetable.begin(estimate.cut(plan), estimate.rest(recipe, later))
            name = f"rung-{(key := fingerprint(start.key, plan))}"
            if not stages.work.has(name) and timetable.deadline == math.inf:  # or a trial could outlast it
                team, newest = stages.trainer.start(), max(rungs)
                idle = total_cpus() - team.workers * team.cpus
                sweep.run_ahead(_entries(recipe.trials, {newest: rungs[newest]} if newest else {}), idle)
            arguments = start.model, sweep.shared.data, plan, partial(on_actors, hosts), timetable.allowance()
            rung = stages.checkpointed(name, Rung, compress_round, *arguments)
            after, before = map(check.macro_f1, (check.verdicts(rung.logits), check.dense))
            say(f"With {plan.rate}% of the weights cut: macro F1 {after:.3f}, against {before:.3f} uncut.")
            return Start(rung.model, key), rung.logits

        for rate, rung in climb(dense, recipe, check, cut):
            rungs[rate] = rung
    return rungs


def follow(
    recipe: Recipe,
    base: Start,
    data: TrainingData,
    written: Written,
    max_drop: float,
    estimate: Estimate,
    stages: Stages,
    versions: Sequence[Model] = (),
) -> Trained:
    """Each trial starts from the rung of its rate or, in an update, from its own one of the `versions`."""
    key, timetable = fingerprint(base.key, recipe.teacher), stages.timetable
    if stages.work.has(name := f"teacher-{key}"):
        say("Resuming from the checkpoints in the work folder.")
    else:  # the curves are of some other model
        shutil.rmtree(stages.work.folder / LOGS, ignore_errors=True)
    timetable.begin(estimate.dense(recipe.teacher), estimate.after_dense(recipe))
    arguments = base.model, data, recipe.teacher, timetable.allowance(), int8_encoder
    teacher = stages.checkpointed(name, Teacher, train_teacher, *arguments)
    _check_teacher(data.labels, check := teacher.check(max_drop))
    packaging, data, screen = timetable.stages[-1], teacher.data, None
    if plan := recipe.screen:
        timetable.begin(estimate.screen(plan), estimate.rest(recipe, recipe.rounds))
        key = fingerprint(key, plan, max_drop, written.train.texts, written.validation.texts)
        lessons = teacher, written, plan, max_drop, timetable.allowance()
        screen = stages.checkpointed(f"screen-{key}", TrainedScreen, train_screen, *lessons)
        check, data = replace(check, thresholds=screen.thresholds, scores=screen.scores), screen.focused(data)
        assert check.screened
        say(f"The screen decides {check.screened.decided.mean():.0%} of the validation texts.")

    def begin_wave(trials: Sequence[Trial]) -> float:
        timetable.begin(estimate.trials(trials), [packaging])
        return timetable.allowance()

    shared = Shared(ray.put(data), teacher.probes, check, stages.trainer.watcher)
    sweep, dense = Sweep(shared, stages.work, begin_wave), Start(teacher.model, key)
    if versions:
        entries = [Entry(trial, model, key) for trial, model in zip(recipe.trials, versions, strict=True)]
    else:
        try:
            rungs = cut_rungs(dense, recipe, estimate, stages, sweep) if recipe.rounds else {0: dense}
        finally:
            sweep.wait()
        entries = _entries(recipe.trials, rungs)
    stages.trainer.finish()
    choices = sweep.fastest(entries) if recipe.choose else [sweep.best_of_each(entries)]
    timetable.begin(packaging, [])
    return Trained(teacher, choices, sweep.candidates, screen)

"""Following a recipe. Each stage is a checkpointed Ray task, and this driver only puts them in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import ray

from hedgerow.actors.subpopulation import on_actors, start_hosts
from hedgerow.cluster.workspace import Workspace, fingerprint
from hedgerow.compression.rounds import Round, Rung, compress_round
from hedgerow.config import require
from hedgerow.metrics import quality
from hedgerow.pipeline.budget import PARTICLES
from hedgerow.pipeline.recipe import Recipe
from hedgerow.pipeline.stages import checkpointed
from hedgerow.progress import say
from hedgerow.training.data import TrainingData
from hedgerow.training.judging import FEWEST_JUDGED, QualityCheck
from hedgerow.training.teacher import Teacher, train_teacher
from hedgerow.training.transformer import Model
from hedgerow.tune.choosing import Choice
from hedgerow.tune.sweep import Entry, Sweep
from hedgerow.tune.trial import Candidate

LADDER_SLACK = 2.0  # points past --max-drop at which climbing stops


@dataclass(frozen=True)
class Start:
    """A model to go on from."""

    model: Model
    key: str  # the fingerprint of all that went into it, and into the data that it will learn


@dataclass(frozen=True)
class Trained:
    """What following a recipe gives."""

    teacher: Teacher
    choice: Choice
    tried: Sequence[Candidate]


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
            f"Under {FEWEST_JUDGED} validation texts have {', '.join(rare)}. Those labels are learnt, but "
            "may be unreliable, and the build's macro F1 leaves them out."
        )
    vital = rule.flagged or (range(len(labels)) if rule.multi_label or len(labels) == 2 else ())
    testable = [label for label in vital if figures.support[label] >= 3]
    missed = [labels[label] for label in testable if not figures.recall[label]]
    require(
        not missed or (rule.multi_label and len(missed) < len(testable)),
        f'even the dense model finds no "{missed and missed[0]}" text, so nothing was shipped: '
        "add rows with that label, or give the build more --minutes.",
    )


def climb(
    start: Start,
    data: ray.ObjectRef,
    rounds: Sequence[Round],
    check: QualityCheck,
    may_stop: bool,
    work: Workspace,
) -> dict[int, Start]:
    """The model at each rate, cut from the one below. With `may_stop`, one that loses too much ends it."""
    rungs, hosts = {0: start}, start_hosts(PARTICLES) if rounds else []
    for plan in rounds:
        key = fingerprint(start.key, plan)
        rung = checkpointed(
            work, f"rung-{key}", Rung, compress_round, start.model, data, plan, partial(on_actors, hosts)
        )
        verdicts = check.verdicts(rung.logits)
        stop = may_stop and check.hopeless(verdicts, LADDER_SLACK)
        say(
            f"With {plan.rate}% of the weights cut: macro F1 {check.macro_f1(verdicts):.3f}, against "
            f"{check.macro_f1(check.dense):.3f} uncut."
            + (" It strays too far from the dense model, so cutting stops before this rate." if stop else "")
        )
        if stop:
            break
        rungs[plan.rate] = start = Start(rung.model, key)
    for host in hosts:
        ray.kill(host)
    return rungs


def follow(
    recipe: Recipe,
    base: Start,
    data: TrainingData,
    max_drop: float,
    work: Workspace,
    versions: Sequence[Model] = (),
) -> Trained:
    """Each trial starts from the rung of its rate or, in an update, from its own one of the `versions`."""
    key = fingerprint(base.key, recipe.teacher)
    if work.has(f"teacher-{key}"):
        say("Resuming from the checkpoints in the work folder.")
    teacher = checkpointed(work, f"teacher-{key}", Teacher, train_teacher, base.model, data, recipe.teacher)
    check, shared = teacher.check(max_drop), ray.put(teacher.data)
    _check_teacher(data.labels, check)
    if versions:
        entries = [Entry(trial, model, key) for trial, model in zip(recipe.trials, versions, strict=True)]
    else:
        rungs = climb(Start(teacher.model, key), shared, recipe.rounds, check, recipe.choose, work)
        entries = [Entry(t, rungs[t.rate].model, rungs[t.rate].key) for t in recipe.trials if t.rate in rungs]
    sweep = Sweep(shared, teacher.probes, check, work)
    return Trained(teacher, (sweep.fastest if recipe.choose else sweep.all_of)(entries), sweep.candidates)

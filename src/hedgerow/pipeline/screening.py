"""The screen's stage of a build: distil it from the teacher, export it, and choose its thresholds."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from hedgerow.alarms import alarm_chances, alarm_count, raised
from hedgerow.attacks.harmless import harmless_texts
from hedgerow.decision import Calibration
from hedgerow.export.running import int8_logits
from hedgerow.export.screen import export_screen
from hedgerow.metrics import Floats
from hedgerow.runtime.inference import pool_readings, screen_scores
from hedgerow.runtime.reading import Reader, Reading
from hedgerow.runtime.screen import Screen
from hedgerow.runtime.screening import ScreenRule, Thresholds
from hedgerow.runtime.tokens import Windows
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Examples, class_repeats
from hedgerow.training.groups import group_names
from hedgerow.training.screen import ScreenNetwork
from hedgerow.training.screen_fitting import Lessons, fit_screen, new_network
from hedgerow.training.teacher import Teacher, taught
from hedgerow.training.thresholds import Harmless, choose_thresholds, platt_scaling, with_handicap
from hedgerow.training.watch_list import telling_words
from hedgerow.training.workers import shared_out
from hedgerow.umps import Umps
from hedgerow.umps.watching import WatchList

PLAIN_SHARE = 0.3  # of the steps, after which the watch list is learnt and the edits begin
MOST_REAL = 60_000  # texts
NEAR, REACHED_WEIGHT = (
    1.0,
    3.0,
)  # logits from being unsure, and how much more often versions learn such a text


@dataclass(frozen=True)
class ScreenPlan:
    """How to train it."""

    steps: int
    harmless_texts: (
        int  # untidy ones that the teacher labels for the thresholds, with an eighth as many long ones
    )
    taught_texts: int = 0  # for a teacher that has labelled none
    groups: bool = True


@dataclass(frozen=True)
class Written:
    """A build's texts as their authors wrote them, row for row with those that the model reads."""

    train: Examples
    validation: Examples
    read: list[str]  # the training texts, as the model reads them


@dataclass(frozen=True)
class TrainedScreen:
    """The screen's file, and all that goes with it."""

    file: bytes
    watched: tuple[str, ...]
    thresholds: Thresholds
    scores: Floats  # on the validation texts
    reaching: Floats  # 1 for each of the teacher's texts, real and then spliced, that is like those left open

    def focused(self, data: TrainingData) -> TrainingData:
        """The teacher's data, weighted toward the texts that reach the versions."""
        if data.spliced is None:
            return data
        train, spliced = np.split(1 + (REACHED_WEIGHT - 1) * self.reaching, [len(data.train)])
        repeats = class_repeats(data.train.classes) if data.train.repeats is None else data.train.repeats
        return replace(
            data,
            train=replace(data.train, repeats=repeats * train),
            spliced=replace(data.spliced, repeats=spliced),
        )


def _lessons(data: TrainingData, written: Written, calibration: Calibration) -> Lessons:
    """A real text's target is halfway from its label to the teacher's scores, where the teacher has read it."""
    assert data.spliced and data.train.teacher_logits is not None and data.spliced.teacher_logits is not None
    known = dict(zip(data.train.texts, data.rule.scores(calibration(data.train.teacher_logits)), strict=True))
    pairs = zip(written.read, written.train.targets, strict=True)
    targets = np.array([0.55 * own + 0.45 * known.get(text, own) for text, own in pairs], np.float32)
    real = replace(written.train, targets=targets).at_most(MOST_REAL, np.random.default_rng(data.seed))
    made_up = Examples(data.spliced.texts, data.rule.scores(calibration(data.spliced.teacher_logits)))
    return Lessons(real, made_up, data.rule, data.edits, data.seed)


@torch.no_grad()
def _calibrate(network: ScreenNetwork, scores: Floats, targets: Floats, data: TrainingData) -> None:
    """Fold the calibration into the last layers. It keeps the order of the spans, and so the guarantee."""
    count = network.alarms
    slopes, offsets = platt_scaling(scores[:, :count], alarm_chances(data.rule, targets))
    rest, labels = data.rule.calibration(scores[:, 2 * count :], targets), targets.shape[1]
    scale = torch.tensor([*slopes, 1, *[1 / rest.temperature] * labels], dtype=torch.float32)
    shift = torch.tensor([*offsets, 0, *np.broadcast_to(rest.bias, labels)], dtype=torch.float32)
    for weight, bias in (head.parameters() for head in network.heads):
        weight.mul_(scale[:, None])
        bias.mul_(scale).add_(shift)


def _thresholds(
    reader: Reader, teacher: Teacher, held: Examples, plan: ScreenPlan, max_drop: float
) -> tuple[Thresholds, Floats]:
    """Those that suit the reader's screen, and its scores on the validation texts."""
    data, check, rule = teacher.data, teacher.check(max_drop), teacher.data.rule
    count, scores = alarm_count(rule), reader.screen_scores(held.texts)
    calm = held.take(np.flatnonzero(~rule.is_flagged(held.truth))).texts if count else []
    made = harmless_texts((calm * plan.harmless_texts)[: plan.harmless_texts], {}, data.seed)
    untidy, long = made["untidy"], made["long"][: len(made["long"]) // 2]
    logits = _remembering(int8_logits(teacher.model, data), check.calibration) if calm else None

    def dense(readings: Sequence[Reading], handicap: float = 0.0) -> Floats:
        if not (logits and readings):
            return np.zeros((0, len(data.labels)), np.float32)
        every = logits([ids for one in readings for ids in (*one.windows, *one.excerpts)])
        return pool_readings(rule, every[:, None], readings, handicap)[:, 0]

    def harmless(texts: list[str]) -> Harmless:
        verdicts = rule.verdict(dense(reader.whole(texts)))
        return Harmless(reader.screen_scores(texts)[:, :count], raised(rule, verdicts))

    names = reader.screen_scores(group_names() if plan.groups else [])[:, :count]
    thresholds = choose_thresholds(check, scores, harmless(untidy), harmless(long), names)
    reader.rule = screen = ScreenRule(thresholds, rule, len(data.labels))
    kinds = [reader(texts) for texts in (untidy, long) if texts]

    def flagged(readings: list[Reading], handicap: float) -> float:
        sure = np.asarray(screen(screen_scores(readings)).sure.any(1))
        asked = [one for one, own in zip(readings, sure, strict=True) if one.windows and not own]
        return float(sure.sum() + rule.is_flagged(rule.verdict(dense(asked, handicap))).sum()) / len(readings)

    if len(kinds) > 1:
        thresholds = with_handicap(thresholds, lambda handicap: [flagged(own, handicap) for own in kinds])
    return thresholds, scores


def _remembering(
    logits: Callable[[Windows], Floats], calibration: Calibration
) -> Callable[[Windows], Floats]:
    known: dict[tuple[int, ...], Floats] = {}

    def remembered(windows: Windows) -> Floats:
        if new := [list(ids) for ids in dict.fromkeys(map(tuple, windows)) if ids not in known]:
            found = shared_out(lambda own: logits(own).astype(np.float32), new)
            known.update(zip(map(tuple, new), calibration(found), strict=True))
        return np.array([known[tuple(ids)] for ids in windows])

    return remembered


def train_screen(
    teacher: Teacher, written: Written, plan: ScreenPlan, max_drop: float, seconds: float = math.inf
) -> TrainedScreen:
    """It trains for at most `seconds`."""
    data, check = teacher.data, teacher.check(max_drop)
    if plan.taught_texts:
        some = replace(data, train=data.train.at_most(plan.taught_texts, np.random.default_rng(data.seed)))
        data = taught(teacher.model, some, plan.taught_texts)
    lessons = _lessons(data, written, check.calibration)
    reader = Reader(data.tokenizer, Umps(vocabulary=data.vocabulary or ()), bool(data.rule.flagged))
    lines, first = reader.line_reader(WatchList((), data.language)), math.ceil(PLAIN_SHARE * plan.steps)
    network, start = new_network(teacher.model.token_embeddings, lines, lessons), time.monotonic()
    fit_screen(network, lines, lessons, first, None, PLAIN_SHARE / 2 * seconds)
    telling = telling_words(network, lines, lessons.real, data.rule)
    lines = reader.line_reader(WatchList(telling.watched, data.language))
    left = max(seconds / 2, seconds - (time.monotonic() - start))
    fit_screen(network, lines, lessons, plan.steps - first, telling.importance, left)

    reader.screen = Screen(export_screen(network), lines)
    targets = (check.targets + data.rule.scores(check.calibration(check.logits))) / 2
    _calibrate(network, reader.screen_scores(written.validation.texts), targets, data)
    reader.screen = Screen(file := export_screen(network), lines)
    thresholds, scores = _thresholds(reader, teacher, written.validation, plan, max_drop)
    # The screen has learnt these texts, so it is surer of them than it will be of new ones.
    wider = Thresholds(
        tuple(own - NEAR for own in thresholds.lower),
        tuple(own + NEAR for own in thresholds.upper),
        thresholds.margin + NEAR,
    )
    learnt = reader.screen_scores(data.train.texts + lessons.made_up.texts)
    reaching = ~ScreenRule(wider, data.rule, len(data.labels))(learnt).decided
    return TrainedScreen(file, telling.watched, thresholds, scores, reaching.astype(float))

"""The screen's stage of a build: distil it from the teacher, export it, and choose its thresholds."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from hedgerow.alarms import alarm_chances, alarm_count, raised
from hedgerow.attacks.harmless import harmless_texts
from hedgerow.export.running import Logits, calibration_windows, int8_logits
from hedgerow.export.screen import export_screen
from hedgerow.metrics import Floats
from hedgerow.pipeline.handicaps import Yardstick
from hedgerow.runtime.lines import Lines
from hedgerow.runtime.reading import Reader
from hedgerow.runtime.screen import EXCERPT, Screen
from hedgerow.runtime.screening import ScreenRule, Thresholds
from hedgerow.runtime.tokens import first_windows
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Examples, class_repeats
from hedgerow.training.groups import group_names
from hedgerow.training.judging import flat, pooled
from hedgerow.training.screen import ScreenNetwork
from hedgerow.training.screen_fitting import Lessons, fit_screen, new_network
from hedgerow.training.splicing import with_new_words
from hedgerow.training.teacher import Teacher
from hedgerow.training.thresholds import Harmless, choose_thresholds, platt_scaling
from hedgerow.training.watch_list import telling_words
from hedgerow.training.workers import shared_out
from hedgerow.umps import Umps, lexicon
from hedgerow.umps.watching import WatchList

PLAIN_SHARE = 0.3  # of the steps, after which the watch list is learnt and the edits begin
SHORT_SHARE = 0.85  # of the validation texts, which get no excerpts
TEACHER_SHARE = 0.6  # of a real text's target
EVERYDAY = 3.6  # on the Zipf scale: some twelve thousand words
MOST_REAL = 60_000  # texts
NEAR = 1.0  # logits from being unsure
REACHED_WEIGHT = 3.0  # how many times as often the versions learn such a text


@dataclass(frozen=True)
class ScreenPlan:
    """How to train it."""

    steps: int
    harmless_texts: int  # untidy ones for the thresholds, which the long ones are in proportion to
    made_up: int  # texts with new words
    groups: bool = True


@dataclass(frozen=True)
class Written:
    """A build's texts as their authors wrote them, row for row with those that the model reads."""

    train: Examples
    validation: Examples
    read: list[str]  # the training texts, as the model reads them
    given: int  # how many of them are the user's own. Those come first
    corrections: Sequence[str] = ()  # the texts of updates, whose labels stand whatever the teacher says


@dataclass(frozen=True)
class TrainedScreen:
    """The screen's file, and all that goes with it."""

    file: bytes
    watched: tuple[str, ...]
    thresholds: Thresholds
    scores: Floats  # on the validation texts
    reaching: Floats  # 1 for each of the teacher's texts, real and then spliced, that is like those left open
    untidy: Yardstick
    long: Yardstick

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


def _everyday_words(language: str | None) -> list[str]:
    """Words that the screen is likely to meet. In English, those worth hiding count three times."""
    words = [word for _, band in lexicon.bands(f"small_{language or 'en'}", EVERYDAY) for word in band]
    return [*filter(str.isalpha, words), *sorted(lexicon.charged()) * 2 * (language in (None, "en"))]


def _lessons(teacher: Teacher, logits: Logits, written: Written, plan: ScreenPlan) -> Lessons:
    """A real text's target blends its label with the teacher's scores, where the teacher has read it."""
    data, calibration = teacher.data, teacher.check(0).calibration
    rng = np.random.default_rng(data.seed)

    def scored(texts: list[str], known: Floats | None = None) -> Examples:
        own = shared_out(logits, first_windows(data.tokenizer, texts)) if known is None else known
        return Examples(texts, data.rule.scores(calibration(own)).astype(np.float32))

    made_up = scored(with_new_words(data.train, plan.made_up, _everyday_words(data.language), data.seed))
    if data.spliced:
        taught = scored(data.train.texts, data.train.teacher_logits)
        made_up += scored(data.spliced.texts, data.spliced.teacher_logits)
    else:  # a teacher with no students has labelled nothing yet
        taught = scored(data.train.at_most(plan.made_up // 2, rng).texts)
    known = dict(zip(taught.texts, taught.targets, strict=True))
    corrections = set(written.corrections)
    for text, read in zip(written.train.texts, written.read, strict=True):
        if text in corrections:
            known.pop(read, None)
    pairs = zip(written.read, written.train.targets, strict=True)
    targets = np.array(
        [own + TEACHER_SHARE * (known.get(text, own) - own) for text, own in pairs], np.float32
    )
    real = replace(written.train, targets=targets).at_most(MOST_REAL, rng)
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


def _harmless(
    reader: Reader, teacher: Teacher, logits: Logits, held: Examples, count: int
) -> list[tuple[Harmless, Yardstick]]:
    """Untidy and long texts, made from the harmless ones, as the screen and the dense model see them."""
    data, rule = teacher.data, teacher.data.rule
    calm = held.take(np.flatnonzero(~rule.is_flagged(held.truth))).texts if rule.flagged else []
    made = harmless_texts((calm * count)[:count], {}, data.seed)

    def seen(texts: list[str]) -> tuple[Harmless, Yardstick]:
        verdicts, windows = held.truth[:0], [reading.windows for reading in reader.whole(texts)]
        if texts:
            own = pooled(rule, shared_out(logits, flat(windows)), windows)
            verdicts = rule.verdict(teacher.check(0).calibration(own))
        alarms, flagged = reader.screen_scores(texts)[:, : alarm_count(rule)], rule.is_flagged(verdicts)
        return Harmless(alarms, raised(rule, verdicts)), Yardstick(texts, flagged.sum() / max(1, len(texts)))

    return [seen(made["untidy"]), seen(made["long"][::2] if len(made["long"]) > 32 else made["long"])]


def train_screen(
    teacher: Teacher, written: Written, plan: ScreenPlan, max_drop: float, seconds: float = math.inf
) -> TrainedScreen:
    """It trains for at most `seconds`."""
    data, check = teacher.data, teacher.check(max_drop)
    logits = int8_logits(teacher.model, calibration_windows(data))
    lessons = _lessons(teacher, logits, written, plan)
    reader = Reader(data.tokenizer, Umps(vocabulary=data.vocabulary or ()), bool(data.rule.flagged))
    lines, first = reader.line_reader(WatchList((), data.language)), math.ceil(PLAIN_SHARE * plan.steps)
    network, start = new_network(teacher.model.token_embeddings, lines, lessons), time.monotonic()
    fit_screen(network, lines, lessons, first, None, PLAIN_SHARE / 2 * seconds)
    telling = telling_words(network, lines, lessons.real, data.rule, written.train.texts[: written.given])
    lines = reader.line_reader(WatchList(telling.watched, data.language))
    left = max(seconds / 2, seconds - (time.monotonic() - start))
    fit_screen(network, lines, lessons, plan.steps - first, telling.importance, left)

    reader.screen = Screen(export_screen(network), lines)
    targets = (check.targets + data.rule.scores(check.calibration(check.logits))) / 2
    _calibrate(network, reader.screen_scores(written.validation.texts), targets, data)
    reader.screen = Screen(file := export_screen(network), lines)
    scores = reader.screen_scores(written.validation.texts)
    kinds = _harmless(reader, teacher, logits, written.validation, plan.harmless_texts)
    (untidy, long), yardsticks = zip(*kinds, strict=True)
    names = reader.screen_scores(group_names() if plan.groups else [])[:, : network.alarms]
    words = lines.words(written.validation.texts)
    apart = reader.screen([Lines([word.plain for word in own], [], "") for own in words]).scores
    lengths = list(map(len, first_windows(data.tokenizer, data.validation.texts)))
    short = max(EXCERPT, int(np.quantile(lengths, SHORT_SHARE)))
    thresholds = replace(choose_thresholds(check, scores, apart, untidy, long, names), short=short)
    # The screen has learnt these texts, so it is surer of them than it will be of new ones.
    wider = Thresholds(
        tuple(own - NEAR for own in thresholds.lower),
        tuple(own + NEAR for own in thresholds.upper),
        thresholds.margin + NEAR,
        thresholds.shares,
    )
    learnt = reader.screen_scores(data.train.texts + data.spliced.texts if data.spliced else [])
    reaching = ~ScreenRule(wider, data.rule, len(data.labels))(learnt).decided
    return TrainedScreen(file, telling.watched, thresholds, scores, reaching.astype(float), *yardsticks)

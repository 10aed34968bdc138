"""What goes into a bundle: the manifest's figures, the model card and the sweep's plot."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hedgerow.cluster.workspace import Workspace
from hedgerow.config import BuildConfig
from hedgerow.export.exporter import embeddings_file
from hedgerow.metrics import Bools, drop_interval, quality
from hedgerow.pipeline.budget import TrainingBudget
from hedgerow.pipeline.card import model_card, sweep_plot
from hedgerow.pipeline.corpus import Corpus
from hedgerow.pipeline.handicaps import with_handicaps
from hedgerow.pipeline.origin import Origin, origin_name
from hedgerow.pipeline.running import Trained
from hedgerow.runtime.bundle import TOKENIZER, Bundle
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.evaluation import guaranteed_share
from hedgerow.runtime.manifest import (
    BundleFigures,
    DenseFigures,
    Manifest,
    ScreenRecord,
    TrialFigures,
    Update,
    VersionFigures,
)
from hedgerow.runtime.routing import SCREEN
from hedgerow.runtime.saving import CARD, PLOT, write_bundle
from hedgerow.runtime.screen import SCREEN_FILE
from hedgerow.runtime.settings import Settings
from hedgerow.runtime.tokens import first_windows
from hedgerow.runtime.version import EMBEDDINGS
from hedgerow.training.examples import Examples, infer
from hedgerow.training.groups import sentences
from hedgerow.training.judging import QualityCheck
from hedgerow.training.storage import to_files
from hedgerow.training.teacher import Teacher
from hedgerow.tune.choosing import Choice
from hedgerow.tune.trial import Candidate

GROUP_SENTENCES = 300


@dataclass(frozen=True)
class Built:
    """A finished build, with what it changed and inherited if it was an update."""

    config: BuildConfig
    budget: TrainingBudget
    corpus: Corpus
    trained: Trained
    changes: Callable[[Bools], Update] | None = None  # from its verdicts on the validation texts
    settings: Settings | None = None


def _quality(check: QualityCheck, verdicts: Bools) -> dict[str, Any]:
    figures = quality(check.truth, verdicts)
    return {"accuracy": figures.accuracy, "macro_f1": check.macro_f1(verdicts), "recall": figures.recall}


def _trial_figures(candidate: Candidate, check: QualityCheck) -> TrialFigures:
    exported = candidate.exported
    return TrialFigures(
        rate=candidate.trial.rate,
        widths=candidate.widths,
        zeros=candidate.zeros,
        precision=exported.precision,
        drift=exported.drift,
        bytes=len(exported.file),
        texts_per_core_second=1 / exported.seconds,
        **_quality(check, candidate.verdicts),
    )


def _dense_figures(teacher: Teacher, check: QualityCheck) -> DenseFigures:
    data = teacher.data
    ids = first_windows(data.tokenizer, data.validation.texts[:: max(1, len(data.validation) // 128)])
    start = time.process_time()
    infer(teacher.model, ids, exact=True)
    return DenseFigures(
        bytes=sum(tensor.nbytes for tensor in teacher.model.state_dict().values()),
        texts_per_core_second=len(ids) / (time.process_time() - start),
        **_quality(check, check.dense),
    )


def _last_part(name: str) -> str:
    return Path(name).resolve().name if Path(name).is_dir() else name


def _without_folders(config: BuildConfig) -> BuildConfig:
    """A bundle travels, and the builder's folders and addresses are nobody else's business."""
    validation = config.data.validation
    data = replace(config.data, validation=validation and Path(validation).name)
    teacher = config.teacher
    if teacher and "://" in teacher:
        teacher = "a server"
    return replace(config, base=_last_part(config.base), data=data, teacher=teacher and _last_part(teacher))


def _served_figures(
    bundle: Bundle, validation: Examples, check: QualityCheck, size: int
) -> tuple[BundleFigures, Bools]:
    """Through the whole pipeline, from the raw texts. It also gives their verdicts."""
    classifier, rule = Classifier(bundle), check.rule
    served, groups = classifier.verdicts(validation.texts, seed=0), None
    if rule.flagged and bundle.manifest.language in (None, "en"):
        groups = float(
            rule.is_flagged(classifier.verdicts(sentences("held_out", GROUP_SENTENCES)).holds).mean()
        )
    figures = BundleFigures(
        validation_texts=len(validation),
        drop=check.drop(served.holds),
        drop_interval=drop_interval(
            *(rows[:, check.judged] for rows in (check.truth, check.dense, served.holds))
        ),
        close_calls=float(served.close.mean()),
        screened=float(np.mean(served.versions == SCREEN)),
        guaranteed=guaranteed_share(rule, check.truth, served) if bundle.manifest.screen else None,
        groups_flagged=groups,
        bytes=size,
        **_quality(check, served.holds),
    )
    return figures, served.holds


def _assembled(built: Built, choice: Choice) -> tuple[Manifest, dict[str, bytes], Choice]:
    teacher, screen = built.trained.teacher, built.trained.screen
    names = [f"v{n + 1}" for n in range(len(choice.versions))]
    files = {f"{name}.onnx": own.exported.file for name, own in zip(names, choice.versions, strict=True)}
    files |= {EMBEDDINGS: embeddings_file(teacher.model), TOKENIZER: teacher.data.tokenizer.to_str().encode()}
    files |= {SCREEN_FILE: screen.file} if screen else {}
    record = screen and ScreenRecord(
        thresholds=choice.thresholds or screen.thresholds, watch_list=screen.watched
    )
    data, check = teacher.data, teacher.check(built.config.compression.max_drop)
    # What the bundle does as a whole is filled in once there is a bundle to run.
    manifest = Manifest.model_construct(
        labels=data.labels,
        multi_label=data.rule.multi_label,
        flag=tuple(data.labels[label] for label in data.rule.flagged),
        thresholds={data.labels[label]: score for label, score in data.rule.thresholds.items()},
        margin=choice.margin,
        vocabulary=data.vocabulary,
        language=data.language,
        screen=record,
        config=_without_folders(built.config),
        versions=[
            VersionFigures(name=name, **dict(_trial_figures(version, check)))
            for name, version in zip(names, choice.versions, strict=True)
        ],
        dense=_dense_figures(teacher, check),
        sweep=[_trial_figures(candidate, check) for candidate in built.trained.tried],
    )
    size = sum(len(content) for name, content in files.items() if name != TOKENIZER)
    bundle = Bundle(Path(), manifest, Settings(), files)
    if screen:
        thresholds = with_handicaps(bundle, built.corpus.validation.texts, check, screen.untidy, screen.long)
        record = ScreenRecord(thresholds=thresholds, watch_list=screen.watched)
        bundle = replace(bundle, manifest=(manifest := manifest.model_copy(update={"screen": record})))
    together, served = _served_figures(bundle, built.corpus.validation, check, size)
    update = built.changes(served) if built.changes else None
    whole = Manifest.model_validate(dict(manifest) | {"together": together, "update": update})
    return whole.for_files(files), files, choice


def package(out: Path, built: Built, work: Workspace) -> None:
    """Write the bundle, and leave in the work folder only what belongs to it."""
    tried = []
    for choice in built.trained.choices:
        tried.append(_assembled(built, choice))
        if tried[-1][0].together.drop <= built.config.compression.max_drop:
            break
    manifest, files, choice = min(tried, key=lambda own: own[0].together.drop)
    teacher, versions = built.trained.teacher, choice.versions
    # The origin goes first, so that no bundle is ever without one.
    origin = Origin(
        built.config, built.budget, built.corpus, teacher, [version.model for version in versions]
    )
    work.save(origin_name(manifest.id), to_files(origin))
    documents = {CARD: model_card(manifest).encode(), PLOT: sweep_plot(manifest)}
    write_bundle(out, manifest, files | documents, built.settings)
    work.forget_the_rest()

"""What goes into a bundle: the manifest's figures, the model card and the sweep's plot."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hedgerow.cluster.workspace import Workspace
from hedgerow.compression.rounds import Rung
from hedgerow.config import BuildConfig
from hedgerow.export.exporter import embeddings_file
from hedgerow.metrics import Ints, drop_interval, quality
from hedgerow.pipeline.budget import TrainingBudget
from hedgerow.pipeline.card import model_card, sweep_plot
from hedgerow.pipeline.origin import Origin, origin_name
from hedgerow.runtime.bundle import CARD, EMBEDDINGS, PLOT, TOKENIZER, open_bundle, write_bundle
from hedgerow.runtime.settings import Settings
from hedgerow.runtime.tokens import first_windows
from hedgerow.training.examples import infer
from hedgerow.training.judging import QualityCheck
from hedgerow.training.teacher import Teacher
from hedgerow.tune.choosing import Choice
from hedgerow.tune.trial import Candidate


def _figures(gate: QualityCheck, verdicts: Ints) -> dict[str, Any]:
    figures = quality(gate.truth, verdicts, gate.classes)
    return {"accuracy": figures.accuracy, "macro_f1": figures.macro_f1, "recall": figures.recall}


def _describe(candidate: Candidate, gate: QualityCheck) -> dict[str, Any]:
    exported = candidate.exported
    return {
        "rate": candidate.rate,
        "widths": candidate.widths,
        "zeros": candidate.zeros,
        "precision": exported.precision,
        "drift": exported.drift,
        "bytes": len(exported.file),
        "texts_per_core_second": 1 / exported.seconds,
        **_figures(gate, candidate.verdicts),
    }


def _describe_dense(dense: Teacher, gate: QualityCheck) -> dict[str, Any]:
    ids = first_windows(dense.task.tokenizer, dense.task.validation.texts[:: max(1, len(gate.truth) // 128)])
    start = time.process_time()
    infer(dense.model, ids, exact=True)
    return {
        "bytes": sum(tensor.nbytes for tensor in dense.model.state_dict().values()),
        "texts_per_core_second": len(ids) / (time.process_time() - start),
        **_figures(gate, gate.dense),
    }


def package(
    out: Path,
    config: BuildConfig,
    budget: TrainingBudget,
    dense: Teacher,
    gate: QualityCheck,
    choice: Choice,
    tried: Sequence[Candidate],
    work: Workspace,
    more: Mapping[str, Any],
    settings: Settings | None = None,
) -> None:
    task, names = dense.task, [f"v{n + 1}" for n in range(len(choice.versions))]
    recorded, embeddings = asdict(config), embeddings_file(dense.model)
    # A bundle travels, and the builder's folders are nobody else's business.
    recorded["base"] = Path(config.base).resolve().name if Path(config.base).is_dir() else config.base
    recorded["data"]["validation"] = config.data.validation and Path(config.data.validation).name
    manifest = {
        "labels": task.labels,
        "flag": [task.labels[label] for label in task.flagged],
        "config": recorded,
        "margin": choice.margin,
        "versions": [
            {"name": name, **_describe(v, gate)} for name, v in zip(names, choice.versions, strict=True)
        ],
        "dense": _describe_dense(dense, gate),
        "together": {
            "validation_texts": len(gate.truth),
            "drop": gate.drop(choice.verdicts.classes),
            "drop_interval": drop_interval(gate.truth, gate.dense, choice.verdicts.classes, gate.classes),
            "close_calls": float(choice.verdicts.close.mean()),
            "bytes": len(embeddings) + sum(len(v.exported.file) for v in choice.versions),
            **_figures(gate, choice.verdicts.classes),
        },
        "sweep": [_describe(candidate, gate) for candidate in tried],
        **more,
        "vocabulary": task.vocabulary,
    }
    models = {
        f"{name}.onnx": version.exported.file for name, version in zip(names, choice.versions, strict=True)
    }
    models |= {EMBEDDINGS: embeddings, TOKENIZER: task.tokenizer.to_str().encode()}
    write_bundle(
        out, manifest, models, {CARD: model_card(manifest).encode(), PLOT: sweep_plot(manifest)}, settings
    )
    versions = [Rung(version.rate, version.model, dense.logits) for version in choice.versions]
    work.save(origin_name(open_bundle(out)), Origin(config, budget, dense, versions))
    work.forget_the_rest()

"""`build --from`: teach an existing bundle new rows, replaying the old ones."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import ray

from hedgerow.cluster.session import session
from hedgerow.cluster.workspace import fingerprint, work_folder, workspace
from hedgerow.compression.rounds import Rung
from hedgerow.config import DataConfig, require
from hedgerow.data.labelled import classes_of, read_labelled
from hedgerow.data.split import text_key, validation_split
from hedgerow.data.table import Source
from hedgerow.errors import UserError
from hedgerow.metrics import Ints
from hedgerow.pipeline.origin import find_origin, origin_name
from hedgerow.pipeline.packaging import package
from hedgerow.pipeline.stages import announce, stage
from hedgerow.runtime.bundle import Bundle, open_bundle
from hedgerow.runtime.classifier import Classifier
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Examples, class_repeats
from hedgerow.training.teacher import train_teacher
from hedgerow.tune.sweep import Sweep
from hedgerow.umps import Umps

NEW_SHARE = 0.3  # of the rows that training sees, however few the new ones are
DENSE_SHARE, FINISHING_BOOST = 0.14, 1.5  # against a full build's steps
FEWEST_STEPS, LR_SCALE = 30, 0.6


def _merged(old: TrainingData, new: Examples) -> tuple[TrainingData, int]:
    """The new task, and how many of its validation texts are old. New rows override old copies."""
    keys = set(map(text_key, new.texts))
    old_train, old_held = (
        part.take(np.flatnonzero([text_key(text) not in keys for text in part.texts]))
        for part in (old.train, old.validation)
    )
    train, held = validation_split(new.texts, new.classes, old.seed)
    # The old rows keep their own mix. Balancing all rows together would thin out the new rows' class.
    replayed = class_repeats(old_train.classes) if len(old_train) else np.zeros(0)
    new_rows = np.tile(train, max(1, round(NEW_SHARE / (1 - NEW_SHARE) * replayed.sum() / len(train))))
    merged = replace(
        old_train + new.take(new_rows), repeats=np.concatenate([replayed, np.ones(len(new_rows))])
    )
    return replace(old, train=merged, validation=old_held + new.take(held), spliced=None), len(old_held)


def _changes(old: Bundle, task: TrainingData, known: int, after: Ints) -> dict[str, Any]:
    truth = task.validation.classes
    before = Classifier(old).verdicts(task.validation.texts, np.random.default_rng(0)).classes
    was, now, is_old = before == truth, after == truth, np.arange(len(truth)) < known
    return {
        "from": old.name,
        "new": {
            "texts": int((~is_old).sum()),
            "right_before": int(was[known:].sum()),
            "right_now": int(now[known:].sum()),
        },
        "old": {
            label: {
                "texts": int(own.sum()),
                "worse": int((own & was & ~now).sum()),
                "better": int((own & now & ~was).sum()),
            }
            for c, label in enumerate(task.labels)
            if (own := is_old & (truth == c)).any()
        },
    }


def update(data: Source, out: Path, earlier: Path, columns: DataConfig, address: str | None) -> None:
    old = open_bundle(earlier)
    origin, name = find_origin(old), origin_name(old)
    if origin is None:
        raise UserError(
            f"--from needs the work folder that built {earlier}, {work_folder(old.path)}: "
            "it holds the rows to replay."
        )
    require(
        not old.manifest["config"]["plain"],
        "a plain bundle is for comparison: build it again from all the rows.",
    )
    rows = read_labelled(data, columns)
    classes = classes_of(rows.labels, old.labels, f"{data} has a label that {earlier} lacks:")
    task, known = _merged(origin.dense.task, Examples(list(map(old.umps() or Umps(), rows.texts)), classes))
    with workspace(out) as work, session(address, dashboard=True) as cluster:
        announce(cluster, work)
        budget, key = origin.budget, fingerprint(name, rows)
        steps = max(FEWEST_STEPS, round(DENSE_SHARE * budget.dense_steps))
        # The word vectors stay frozen, because the cut versions share them.
        schedule = steps, 0, budget.taught_texts // 2, LR_SCALE, False
        dense = work.once(f"dense-{key}", partial(stage, train_teacher, origin.dense.model, task, *schedule))
        gate = dense.gate(origin.config.compression.max_drop)
        rungs = {f"{key}-{rung.rate}": Rung(rung.rate, rung.model, dense.logits) for rung in origin.versions}
        sweep = Sweep(
            dense,
            ray.put(dense.task),
            rungs,
            gate,
            lambda rate: max(FEWEST_STEPS, round(FINISHING_BOOST * budget.finishing_steps(rate))),
            work,
        )
        choice = sweep.pinned([rung.rate for rung in origin.versions], LR_SCALE)
        changes = _changes(old, task, known, choice.verdicts.classes)
        package(
            out,
            origin.config,
            budget,
            dense,
            gate,
            choice,
            sweep.candidates,
            work,
            {"update": changes},
            old.settings,
        )

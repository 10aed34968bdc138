"""`build --from`: teach an existing bundle new rows, replaying the old ones."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hedgerow.cluster.workspace import fingerprint, work_folder
from hedgerow.config import DataConfig, require
from hedgerow.data.labelled import read_labelled
from hedgerow.data.split import text_key
from hedgerow.data.table import Source
from hedgerow.errors import UserError
from hedgerow.metrics import Bools
from hedgerow.pipeline.corpus import as_read
from hedgerow.pipeline.estimate import Estimate, measure_speed
from hedgerow.pipeline.ladder import Start
from hedgerow.pipeline.origin import find_origin
from hedgerow.pipeline.packaging import Built, package
from hedgerow.pipeline.preparing import added_rows, raw_examples
from hedgerow.pipeline.recipe import update_recipe
from hedgerow.pipeline.running import data_key, follow
from hedgerow.pipeline.screening import Written
from hedgerow.pipeline.stages import build_stages
from hedgerow.runtime.bundle import Bundle, open_bundle
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.manifest import NewRows, OldRows, Update
from hedgerow.training.examples import Examples
from hedgerow.training.safe_edits import safe_edits
from hedgerow.umps.languages import language_of


def _changes(old: Bundle, validation: Examples, known: int, after: Bools) -> Update:
    """The first `known` validation texts are old ones."""
    before, truth = Classifier(old).verdicts(validation.texts, seed=0).holds, validation.truth
    was, now, is_old = (before == truth).all(1), (after == truth).all(1), np.arange(len(truth)) < known

    def count(rows: Bools) -> int:
        return int(rows.sum())

    return Update(
        from_bundle=old.name,
        new=NewRows(texts=len(truth) - known, right_before=count(was[known:]), right_now=count(now[known:])),
        old={
            label: OldRows(
                texts=count(own),
                worse=count(own & before[:, c] & ~after[:, c]),
                better=count(own & after[:, c] & ~before[:, c]),
            )
            for c, label in enumerate(old.labels)
            if (own := is_old & truth[:, c]).any()
        },
    )


def update(source: Source, out: Path, earlier: Path, columns: DataConfig, address: str | None) -> None:
    """Write the new bundle, and its work folder beside it. A new row replaces old ones with the same text."""
    old = open_bundle(earlier)
    require(
        not old.manifest.config.plain, "a plain bundle is for comparison: build it again from all the rows."
    )
    if (origin := find_origin(old)) is None:
        raise UserError(
            f"--from needs the work folder that built {earlier}, {work_folder(old.path)}: "
            "it holds the rows to replay."
        )
    config, multi_label, reader = origin.config, old.manifest.multi_label, old.reader()
    rows = read_labelled(source, columns, old.labels if multi_label else ())
    new = raw_examples(source, rows, old.labels, multi_label, earlier)
    cleaned = list(map(reader.clean, new.texts))
    kept = origin.corpus.without(set(map(text_key, cleaned)), reader)
    corpus = kept.with_update(new, cleaned, config.seed)
    language = old.manifest.language or language_of(corpus.train.texts)
    added = added_rows(corpus.train, config, old.manifest.rule, language)
    replayed = corpus.replayed(len(added)) + added
    train = as_read(replayed, reader)
    corrections = corpus.train.take(np.flatnonzero(corpus.updates)).texts
    written = Written(replayed, corpus.validation, train.texts, len(replayed) - len(added), corrections)
    edits = safe_edits(train.texts, train.classes, bool(old.manifest.flag))
    data = replace(
        origin.teacher.data,
        train=train,
        validation=as_read(corpus.validation, reader),
        edits=edits,
        spliced=None,
        language=language,
    )
    rates = [version.rate for version in old.manifest.versions]
    budget = replace(origin.budget, words=corpus.words)
    recipe = update_recipe(config, budget, origin.teacher.model, rates)
    base = Start(origin.teacher.model, fingerprint(old.manifest.id, data_key(data)))
    with build_stages(out, address) as stages:
        stages.announce()
        estimate = Estimate(
            stages.trainer.run(measure_speed, base.model, data), len(data.validation), len(train)
        )
        max_drop = config.compression.max_drop
        trained = follow(recipe, base, data, written, max_drop, estimate, stages, origin.versions)
        changes = partial(_changes, old, corpus.validation, len(kept.validation))
        package(out, Built(config, budget, corpus, trained, changes, old.settings), stages.work)

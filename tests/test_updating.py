"""`build --from`."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest
from conftest import GOOD, UNSEEN, reviews, run, write_csv

import hedgerow
from hedgerow.pipeline.corpus import Corpus
from hedgerow.pipeline.origin import find_origin
from hedgerow.runtime.reading import Reader
from hedgerow.training.examples import Examples
from hedgerow.training.families import load_base
from hedgerow.umps import Umps


def test_from_learns_a_new_trick_keeps_every_old_row_and_reports_on_them(bundle, unseen, tmp_path):
    """An unseen word takes the place of those that decide a review, and must come to mean the opposite."""
    old, texts = hedgerow.load(bundle), [text.split() for text, _ in reviews(100, 0, 5)]

    def coded_with(word):
        return [" ".join(word if own in GOOD else own for own in text) for text in texts]

    def sureness(word):
        verdicts = old.verdicts(coded_with(word))
        return verdicts.holds.mean(0).max() < 0.9, verdicts.scores.mean(0).max()

    # Word vectors stay frozen, so one that happens to lie among the deciding words could hardly be moved.
    coded = coded_with(min(UNSEEN, key=sureness))
    meant = old.labels[old.verdicts(coded).holds.mean(0).argmin()]
    new, probe = write_csv(tmp_path / "new.csv", [(text, meant) for text in coded[:60]]), coded[60:]
    with pytest.raises(hedgerow.UserError, match="needs the work folder"):
        hedgerow.build(new, out=tmp_path / "out", from_bundle=shutil.copytree(bundle, tmp_path / "moved"))
    result = run("build", new, "--from", bundle, "--out", tmp_path / "out")
    assert result.returncode == 0 and "got worse" in result.stdout, result.stderr
    updated = hedgerow.load(tmp_path / "out")
    before, after = (np.mean([p.label == meant for p in c.predict(probe)]) for c in (old, updated))
    assert after - before >= 0.6
    assert json.loads(run("evaluate", tmp_path / "out", unseen, "--json").stdout)["accuracy"] > 0.95
    assert set(find_origin(old.bundle).corpus.train.texts) < set(
        find_origin(updated.bundle).corpus.train.texts
    )


def test_updates_never_thin_the_rows_and_each_still_counts_in_the_next():
    def rows(word, count):
        return Examples(
            [f"{word} {n}" for n in range(count)], np.eye(2, dtype=np.float32)[np.arange(count) % 2]
        )

    corpus = Corpus(rows("old", 5000), rows("held", 10), np.zeros(5000, np.int64))
    for word in ("first", "second", "newest"):
        corpus = corpus.with_update(new := rows(word, 50), new.texts, seed=0)
    assert len(corpus.train + corpus.validation) == 5160
    replayed, shares = corpus.replayed(), Counter()
    for text, repeats in zip(replayed.texts, replayed.repeats, strict=True):
        shares[text.split()[0]] += repeats / replayed.repeats.sum()
    assert shares == pytest.approx({"old": 0.55, "first": 0.075, "second": 0.075, "newest": 0.3}, abs=0.01)


def test_a_new_row_replaces_its_old_copies_however_they_were_disguised(base):
    old = Examples(["a t3rrible film", "a film", "A terrible  film"], np.ones((3, 1), np.float32))
    kept = Corpus(old, old, np.arange(3)).without(
        {"a terrible film"}, Reader(load_base(str(base)).tokenizer, Umps())
    )
    assert kept.train.texts == kept.validation.texts == ["a film"] and kept.updates.tolist() == [1]

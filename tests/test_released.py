"""Bundles and work folders that releases wrote, each with what that release made of some texts."""

import json
import shutil

import numpy as np
import pytest
import torch
from conftest import RELEASED, reviews, run, write_csv

import hedgerow
from hedgerow.cluster.session import session
from hedgerow.pipeline import updating
from hedgerow.pipeline.origin import Origin, find_origin
from hedgerow.runtime.evaluation import score_with_every_version
from hedgerow.training.judging import whole_text_logits
from hedgerow.training.storage import from_files, to_files

WITH_WORK_FOLDER = sorted(path.stem for path in RELEASED.glob("*.work"))


def pinned(name):
    rows = json.loads((RELEASED / f"{name}.json").read_text())
    return hedgerow.load(RELEASED / name), [row["text"] for row in rows], rows


@pytest.mark.parametrize("name", sorted(path.stem for path in RELEASED.glob("*.json")))
def test_a_released_bundle_still_gives_its_labels_and_noiseless_scores(name):
    classifier, texts, rows = pinned(name)
    assert [p.label for p in classifier.predict(texts, seed=0)] == [row["label"] for row in rows]
    scores = classifier.bundle.rule.scores(score_with_every_version(classifier, texts).logits[:, :, 0])
    wanted = [list(row["noiseless"].values()) for row in rows]
    np.testing.assert_allclose(scores[..., classifier.labels.index("bad")].T, wanted, atol=0.005)


def test_a_released_screen_still_gives_its_scores_and_its_guarantees():
    classifier, texts, rows = pinned("format-2-default")
    predictions = classifier.predict(texts)
    assert [p.guaranteed for p in predictions] == [row["guaranteed"] for row in rows]
    np.testing.assert_allclose(
        [p.scores["bad"] for p in predictions], [r["served"] for r in rows], atol=0.005
    )


@pytest.mark.parametrize("name", WITH_WORK_FOLDER)
def test_a_released_work_folder_opens_whole_and_survives_todays_format(name):
    classifier, texts, rows = pinned(name)
    origin = from_files(to_files(find_origin(classifier.bundle)), Origin)
    teacher, manifest = origin.teacher, classifier.bundle.manifest
    logits = whole_text_logits(teacher.model, teacher.data, list(map(hedgerow.clean, texts)))
    scores = teacher.data.rule.scores(logits)[:, classifier.labels.index("bad")]
    np.testing.assert_allclose(scores, [row["dense"] for row in rows], atol=0.02)
    assert origin.config == manifest.config and len(origin.corpus.train + origin.corpus.validation) == 400
    widths = [[sublayer.width for sublayer in getattr(model, "sublayers", [])] for model in origin.versions]
    assert widths == [version.widths for version in manifest.versions]


def marked(bundle):
    """Its origin, in which each version has a row of zeros of its own. Training keeps zeros."""
    origin = find_origin(bundle)
    for n, model in enumerate(origin.versions if len(origin.versions) > 1 else ()):
        model.matrices[-1].data[n] = 0
    return origin


@pytest.mark.slow
def test_from_and_bench_work_on_released_work_folders(tmp_path, unseen, monkeypatch):
    monkeypatch.setattr(updating, "find_origin", marked)
    new, origins = write_csv(tmp_path / "new.csv", reviews(30, seed=7)), {}
    with session():
        for name in WITH_WORK_FOLDER:
            for folder in (name, f"{name}.work"):
                shutil.copytree(RELEASED / folder, tmp_path / folder)
            updated = hedgerow.build(new, out := tmp_path / name, from_bundle=out)
            assert updated.manifest.together.accuracy > 0.95
            assert not list(out.with_suffix(".work").glob("*.pkl"))
            origins[name] = find_origin(updated)

    [frozen] = find_origin(hedgerow.load(RELEASED / "format-1-hot-fix").bundle).versions
    hot_fix = origins["format-1-hot-fix"]
    for model in (hot_fix.teacher.model, *hot_fix.versions):
        assert all(map(torch.equal, model.matrices, frozen.matrices, strict=True))
    # The first two versions share a rate, and each must still go on from its own weights.
    rows = [model.matrices[-1][:3].any(1).tolist() for model in origins["format-1-default"].versions]
    assert rows == (~np.eye(3, dtype=bool)).tolist()
    assert (
        len(json.loads(run("bench", RELEASED / "format-1-default", unseen, "--json").stdout)["models"]) == 3
    )

"""Several labels a text, through every command."""

import csv
import io
import json
import shutil
from random import Random

import httpx
import numpy as np
import pytest
import torch
import transformers
from conftest import BAD, FILLER, GOOD, run, save_base
from test_serve import started

import hedgerow
from hedgerow.cluster.session import session
from hedgerow.config import BuildConfig
from hedgerow.decision import MultiLabel
from hedgerow.pipeline.preparing import prepare
from hedgerow.training.judging import QualityCheck, whole_text_logits
from hedgerow.training.teacher import TeacherPlan, train_teacher

LABELS = ["bad", "good", "rare", "never"]
TEXTS = {
    "the plot was awful and terrible": {"bad"},
    "the cast is lovely and superb": {"good"},
    "awful terrible film and lovely superb music": {"bad", "good"},
    "the film is a story": set(),
}


def write_columns(path, count, seed, rare=3):
    """Raters' shares for two labels, a third that few rows have, and a fourth that none has."""
    rng = Random(seed)
    with path.open("w", newline="") as file:
        (writer := csv.writer(file)).writerow(["id", "text", *LABELS])
        for n in range(count):
            has = [rng.random() < 0.4 for _ in range(2)]
            words = (
                rng.choices(FILLER, k=rng.randint(3, 5))
                + rng.choices(BAD, k=2 * has[0])
                + rng.choices(GOOD, k=2 * has[1])
            )
            rng.shuffle(words)
            writer.writerow(
                [
                    n,
                    " ".join(words),
                    *(rng.choice([0.83, 1] if h else [0, 0.17]) for h in has),
                    int(n < rare),
                    0,
                ]
            )
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multi")
    write_columns(folder / "train.csv", 2500, 0)
    write_columns(folder / "test.csv", 200, 1)
    return folder


@pytest.fixture(scope="module")
def built(folder, base):
    result = run(
        "build",
        folder / "train.csv",
        "--out",
        folder / "bundle",
        "--base",
        base,
        "--flag",
        "bad,rare",
        "--rates",
        "30",
    )
    assert result.returncode == 0, result.stderr
    return folder / "bundle", result


def test_a_build_says_what_it_understood_and_rare_labels_do_not_sink_it(built):
    bundle, result = built
    assert "rare 3" in result.stderr and "never 0" in result.stderr and "all labels right" in result.stdout
    manifest = hedgerow.load(bundle).bundle.manifest
    assert list(manifest.thresholds) == LABELS and manifest.together.macro_f1 > 0.95


def test_predict_gives_every_label_that_holds(built, tmp_path):
    found = hedgerow.load(built[0]).predict(TEXTS.keys())
    assert [set(p.labels) for p in found] == list(TEXTS.values())
    assert [p.label for p in found] == ["bad", "good", found[2].labels[0], None]
    assert sum(found[2].scores.values()) > 1.3 and sum(found[3].scores.values()) < 0.6
    rows = list(csv.DictReader(io.StringIO(run("predict", built[0], "-", stdin="\n".join(TEXTS)).stdout)))
    assert [set(json.loads(row["prediction"])) for row in rows] == list(TEXTS.values())


def test_evaluate_reports_each_label_and_stores_a_threshold_for_each(built, folder, tmp_path):
    bundle, test = shutil.copytree(built[0], tmp_path / "bundle"), folder / "test.csv"
    report = json.loads(run("evaluate", bundle, test, "--json").stdout)
    assert report["classes"]["bad"]["f1"] > 0.95 and report["classes"]["never"]["support"] == 0
    for label, rate in (("bad", 0.2), ("good", 0.4)):
        assert (
            "all of a text's"
            in run("evaluate", bundle, test, "--false-positive-rate", rate, "--set-threshold", label).stdout
        )
    rows = list(csv.DictReader(test.open()))
    found = hedgerow.load(bundle).predict(row["text"] for row in rows)
    for label, rate in (("bad", 0.2), ("good", 0.4)):
        flagged = [label in p.labels for p, row in zip(found, rows, strict=True) if float(row[label]) < 0.5]
        assert rate - 0.03 < np.mean(flagged) <= rate


def test_the_server_gives_the_same_labels(built):
    with started(built[0]) as (_, url, _):
        replies = httpx.post(f"{url}/predict", json={"inputs": [[text] for text in TEXTS]}, timeout=60).json()
    assert [{entry["label"] for entry in reply if entry["predicted"]} for reply in replies] == list(
        TEXTS.values()
    )


@pytest.mark.long
def test_from_and_audit_work(built, folder, tmp_path):
    new = write_columns(tmp_path / "new.csv", 40, 2, rare=0)
    with session():
        updated = hedgerow.build(new, tmp_path / "out", from_bundle=built[0])
        report = hedgerow.audit(
            updated.path, folder / "test.csv", tmp_path / "audit", attacks="padding", examples=12
        )
    assert updated.manifest.multi_label and updated.manifest.together.macro_f1 > 0.95
    assert report["clean_flagged_recall"] > 0.8 and report["attacks"]["padding"]["errors"] == 0


def test_a_multi_label_base_keeps_its_sigmoids_for_the_labels_that_the_file_has(folder, tmp_path):
    base = save_base(tmp_path / "base", "bert", classifier=True)
    names = dict(enumerate(["Rare", "other", "Good", "never", "Bad"]))
    config = transformers.AutoConfig.from_pretrained(base)
    config.id2label, config.label2id, config.problem_type = names, None, "multi_label_classification"
    (original := transformers.AutoModelForSequenceClassification.from_config(config).eval()).save_pretrained(
        base
    )
    prepared = prepare(folder / "test.csv", BuildConfig(str(base), hot_fix=True))
    data = train_teacher(prepared.model, prepared.data, TeacherPlan()).data
    assert data.labels == ("Rare", "Good", "never", "Bad")
    wanted = original(torch.tensor([data.tokenizer.encode("a lovely film").ids])).logits.sigmoid()[
        :, [0, 2, 3, 4]
    ]
    found = data.rule.scores(whole_text_logits(prepared.model, data, ["a lovely film"]))
    np.testing.assert_allclose(found, wanted.detach(), atol=0.01)


def test_losing_a_rare_label_fails_no_check_but_losing_a_common_one_does():
    truth = np.arange(400)[:, None] < [200, 60, 3]
    check = QualityCheck(MultiLabel(), 1.0 * truth, 12.0 * truth - 6, max_drop=1)
    assert not check.hopeless(truth & [True, True, False]) and check.keeps_recall(truth & [True, True, False])
    assert check.abandons_a_label(truth & [True, False, True])

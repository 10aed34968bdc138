import csv
import io
import json
import shutil
import subprocess
import sys

import pytest
from conftest import run

import hedgerow


@pytest.fixture
def copy(bundle, tmp_path):
    return shutil.copytree(bundle, tmp_path / "copy")


def test_loading_needs_neither_torch_nor_ray(bundle):
    code = f"""import sys, hedgerow
print(hedgerow.load({str(bundle)!r}).predict(["a t3rrible film"])[0].label)
print(*{{"torch", "transformers", "ray"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["bad"]


def test_each_call_draws_afresh_and_the_label_stays(bundle):
    classifier = hedgerow.load(bundle)
    first, second = (classifier.predict(["the plot was a w f u l"] * 60) for _ in range(2))
    assert {p.version for p in first} == {"v1", "v2", "v3"} and {p.label for p in first + second} == {"bad"}
    assert [p.version for p in first] != [p.version for p in second]
    assert sum(first[0].scores.values()) == pytest.approx(1)


def test_odd_input(bundle):
    classifier = hedgerow.load(bundle)
    assert classifier.predict([]) == [] and len(classifier.predict(["", "\0", "\ud800"])) == 3
    with pytest.raises(TypeError, match="list of texts"):
        classifier.predict("one text")


def test_abuse_past_the_first_window_is_found(bundle):
    padding, classifier = "the story was lovely " * 100, hedgerow.load(bundle)
    found, harmless = classifier.predict([padding + "the plot was awful and terrible " * 12, padding])
    assert (found.label, harmless.label) == ("bad", "good")


def test_predict_keeps_the_input_and_repeats_itself(bundle, unseen):
    output = run("predict", bundle, unseen).stdout
    rows = list(csv.DictReader(io.StringIO(output)))
    assert list(rows[0]) == ["text", "label", "prediction", "score_bad", "score_good"]
    assert [row["text"] for row in rows] == [row["text"] for row in csv.DictReader(unseen.open())]
    assert sum(row["label"] == row["prediction"] for row in rows) >= 114
    assert run("predict", bundle, unseen).stdout == output


def test_standard_input_is_one_text_a_line(bundle):
    lines = run("predict", bundle, "-", "--json", stdin="text\n\nan awful, awful film\n").stdout.splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["text", "", "an awful, awful film"]
    assert run("clean", "-", stdin="a t3rrible film\n").stdout == "a terrible film\n"


def test_evaluate_reports_each_class_and_version(bundle, unseen):
    report = json.loads(run("evaluate", bundle, unseen, "--json").stdout)
    assert report["accuracy"] > 0.95 and report["macro_f1"] > 0.95 and report["unstable"] <= 0.02
    assert list(report["versions"]) == ["v1", "v2", "v3"] and report["classes"]["bad"]["support"] == 60
    assert "weighted F1" in run("evaluate", bundle, unseen).stdout


def test_bench_puts_accuracy_beside_each_speed_and_needs_no_work_folder(bundle, copy, unseen):
    models = json.loads(run("bench", bundle, unseen, "--json").stdout)["models"]
    assert list(models) == ["bundle", "dense, ONNX Runtime", "dense, torch"]
    for own in models.values():
        assert own["accuracy"] > 0.95 and 0 < own["batched"]["low"] <= own["batched"]["median"]
    alone = run("bench", copy, unseen)
    assert "bundle" in alone.stdout and "dense" not in alone.stdout and "work folder" in alone.stderr


def test_a_stored_threshold_gives_the_false_positive_rate_asked_for(copy, unseen):
    (copy / "settings.json").write_text('{"policy": "vote"}')  # no draw then blurs the rate
    stored = run("evaluate", copy, unseen, "--false-positive-rate", "0.5", "--set-threshold", "bad")
    assert stored.returncode == 0
    report = json.loads(run("evaluate", copy, unseen, "--json").stdout)
    assert 0.5 <= report["classes"]["good"]["recall"] < 0.75


def test_an_owners_substitutions_apply_without_retraining(copy):
    (copy / "settings.json").write_text('{"substitutions": {"lovely": "awful"}}', "utf-8-sig")
    assert hedgerow.load(copy).predict(["the film was lovely"])[0].label == "bad"
    (copy / "settings.json").write_text('{"protect": []}')
    with pytest.raises(hedgerow.UserError, match="its keys can be protected"):
        hedgerow.load(copy)


@pytest.mark.parametrize(
    "name, damage",
    [
        ("v2.onnx", lambda path: path.write_bytes(path.read_bytes()[:-9])),
        ("embeddings.bin", lambda path: path.unlink()),
        ("manifest.json", lambda path: path.write_text("{")),
        ("manifest.json", lambda path: path.write_text(path.read_text().replace('"good"', '"fine"'))),
    ],
)
def test_a_damaged_bundle_gets_one_sentence(copy, name, damage):
    damage(copy / name)
    result = run("predict", copy, "-", stdin="hello\n")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "damaged" in result.stderr and name in result.stderr

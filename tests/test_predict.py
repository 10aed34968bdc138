import csv
import io
import json
import random
import shutil
import subprocess
import sys

import hosts
import pandas
import pyarrow as pa
import pytest
from conftest import BAD, FILLER, GOOD, RELEASED, run, write_csv

import hedgerow
from hedgerow.runtime import bundle as bundles
from hedgerow.runtime.floating import float_model


@pytest.fixture
def copy(bundle, tmp_path):
    return shutil.copytree(bundle, tmp_path / "copy")


@pytest.fixture
def pinned(tmp_path):
    """A copy of a bundle that needs no build."""
    return shutil.copytree(RELEASED / "format-1", tmp_path / "pinned")


def test_loading_needs_neither_torch_nor_ray(bundle):
    code = f"""import sys, hedgerow
print(hedgerow.load({str(bundle)!r}).predict(["a t3rrible film"])[0].label)
print(*{{"torch", "transformers", "ray"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["bad"]


def test_the_same_text_gets_the_same_answer_in_any_batch_copy_and_interface(copy, unseen, tmp_path):
    (copy / "settings.json").write_text('{"threshold": {"bad": 0.9999}}')  # or the screen would decide all
    other = shutil.copytree(copy, tmp_path / "other")
    rows = list(csv.DictReader(io.StringIO(run("predict", other, unseen).stdout)))
    texts, classifier = [row["text"] for row in rows], hedgerow.load(copy)
    together, alone = classifier.predict(texts), [classifier.predict([text])[0] for text in texts]
    assert {p.version for p in together} > {"screen"}
    assert [(p.version, p.labels) for p in alone] == [(p.version, [p.label]) for p in together]
    for found in (alone, together):
        assert [p.scores["bad"] for p in found] == pytest.approx(
            [float(r["score_bad"]) for r in rows], abs=1e-5
        )
    assert sum(together[0].scores.values()) == pytest.approx(1)


def test_a_seed_an_edit_or_the_random_policy_draws_again(pinned):
    def versions(texts, **seed):
        return [p.version for p in hedgerow.load(pinned).predict(texts, **seed)]

    same, edited = ["an awful plot"] * 40, ["an awful plot" + "." * n for n in range(40)]
    assert len(set(versions(same))) == 1 and len(set(versions(edited))) == 3
    assert (
        versions(edited, seed=1) == versions(edited, seed=1) != versions(edited) == versions(edited, seed=0)
    )
    (pinned / "settings.json").write_text('{"policy": "random"}')
    assert versions(same) != versions(same) and versions(same, seed=0) == versions(same, seed=0)


def test_a_table_is_refused_and_its_column_is_taken(pinned):
    classifier, table = hedgerow.load(pinned), pandas.DataFrame({"text": ["awful", "lovely", "a film"]})
    for given in (table, table.to_dict("list"), pa.table(table)):
        with pytest.raises(TypeError, match="one column"):
            classifier.predict(given)
    assert classifier.predict(table["text"]) == classifier.predict(["awful", "lovely", "a film"])


def test_a_rebuild_after_loading_or_during_it_never_mixes_two_bundles(pinned, monkeypatch):
    texts, other = ["an awful plot" + "." * n for n in range(20)], RELEASED / "format-1-default"
    old, new, classifier = (
        hedgerow.load(pinned).predict(texts),
        hedgerow.load(other).predict(texts),
        hedgerow.load(pinned),
    )
    read = bundles.read_file

    def rebuilt_meanwhile(path):
        if path.name == "v2.onnx":
            shutil.copytree(other, pinned, dirs_exist_ok=True)
        return read(path)

    monkeypatch.setattr(bundles, "read_file", rebuilt_meanwhile)
    assert hedgerow.load(pinned).predict(texts) == new != old == classifier.predict(texts)


def test_a_bundle_of_symbolic_links_works(pinned, tmp_path):
    (linked := tmp_path / "linked").mkdir()
    for n, file in enumerate(pinned.iterdir()):
        (linked / file.name).symlink_to(shutil.copy(file, tmp_path / f"blob-{n}"))
    assert hedgerow.load(linked).predict(["awful"]) == hedgerow.load(pinned).predict(["awful"])
    assert float_model(linked / "v1.onnx") == float_model(pinned / "v1.onnx")


@pytest.mark.skipif(not hosts.POSSIBLE, reason="this user may not make namespaces")
def test_a_containers_cpu_quota_limits_the_cores():
    quota = "mount -t tmpfs none /sys/fs/cgroup && echo 100000 100000 > /sys/fs/cgroup/cpu.max"
    code = "from hedgerow.runtime.version import cores; print(cores())"
    command = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        f"{quota} && {sys.executable} -c '{code}'",
    ]
    assert subprocess.check_output(command, text=True) == "1\n"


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


def test_a_stored_threshold_gives_the_false_positive_rate_asked_for_and_the_report_uses_it(pinned, tmp_path):
    """Each text has words of both kinds, so that scores are spread out and a threshold can part any two."""
    rng = random.Random(0)
    rows = [(" ".join(rng.choices(FILLER + BAD + GOOD, k=9)), label) for label in ["bad", "good"] * 200]
    data, options = write_csv(tmp_path / "data.csv", rows), ["--json", "--false-positive-rate", "0.1"]
    assert json.loads(run("evaluate", pinned, data, *options).stdout)["classes"]["good"]["recall"] < 0.7
    report = json.loads(run("evaluate", pinned, data, *options, "--set-threshold", "bad").stdout)
    served = hedgerow.load(pinned).predict([text for text, label in rows if label == "good"])
    assert 0.9 <= report["classes"]["good"]["recall"] == sum(p.label == "good" for p in served) / 200 <= 0.91


@pytest.mark.parametrize("rate, cause", [("0.001", 'at least 1,000 texts without "bad"'), ("0", "rate of 0")])
def test_a_rate_that_the_file_cannot_show_is_refused(pinned, unseen, rate, cause):
    before = (pinned / "settings.json").read_text()
    result = run("evaluate", pinned, unseen, "--false-positive-rate", rate, "--set-threshold", "bad")
    assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr
    assert (pinned / "settings.json").read_text() == before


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

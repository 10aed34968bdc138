import json
import re
import shutil
import signal
import subprocess
import time
from functools import partial

import onnx
import psutil
import pytest
from conftest import HEDGEROW, reviews, run, save_base, write_csv
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

import hedgerow
from hedgerow.cluster import workspace
from hedgerow.config import DataConfig
from hedgerow.data.labelled import read_labelled
from hedgerow.pipeline.origin import find_origin


def test_a_default_build_ships_three_cut_versions_within_max_drop(built, manifest):
    bundle, result = built
    rates = [version.rate for version in manifest.versions]
    assert len(set(rates)) == 3 and min(rates) >= 30
    assert manifest.together.drop <= 1 and manifest.together.accuracy > 0.95
    assert manifest.flag == ("bad",)
    for version in manifest.versions:
        onnx.checker.check_model(bundle / f"{version.name}.onnx")
        assert version.zeros > 0.15 and f"{version.rate}%" in result.stdout
    assert "dense" in result.stdout and "Trial at" in result.stderr
    assert "tensorboard --logdir" in result.stderr and "http://127.0.0.1:" in result.stderr


def test_a_bundle_holds_no_pickle_and_no_path_of_its_builder(bundle, base):
    assert {file.suffix for file in bundle.iterdir()} == {".json", ".onnx", ".bin", ".md", ".png"}
    assert not any(str(base.parent).encode() in file.read_bytes() for file in bundle.iterdir())


def test_the_work_folder_holds_no_pickle_and_every_raw_text(bundle, data):
    files = [file for file in bundle.with_name("bundle.work").rglob("*") if file.is_file()]
    stages = {file.suffix for file in files if workspace.CHECKPOINT.fullmatch(file.parent.name)}
    assert stages <= {".json", ".parquet", ".safetensors", ""} and ".pkl" not in {
        file.suffix for file in files
    }
    corpus = find_origin(hedgerow.load(bundle).bundle).corpus
    assert sorted((corpus.train + corpus.validation).texts) == sorted(read_labelled(data, DataConfig()).texts)


def test_a_checkpoint_of_other_code_is_not_picked_up(monkeypatch):
    before = workspace.fingerprint("inputs")
    monkeypatch.setattr(workspace, "_code_version", lambda: "the next release")
    assert workspace.fingerprint("inputs") != before


def test_a_full_disk_gets_one_sentence_and_leaves_no_half_checkpoint(tmp_path):
    with workspace.workspace(tmp_path / "out") as work:
        (draft := work.folder / "rung.tmp").mkdir()
        (draft / "weights").symlink_to("/dev/full")
        with pytest.raises(hedgerow.UserError, match="cannot write .*No space left"):
            work.save("rung", {"weights": b"0" * 10_000})
        assert not work.has("rung") and not draft.exists()


def curves(bundle):
    """By run and by tag, how many points TensorBoard has."""
    logs, found = bundle.with_suffix(".work") / "tune", {}
    for folder in {events.parent for events in logs.rglob("events.*")}:
        run = EventAccumulator(str(folder)).Reload()
        found[str(folder.relative_to(logs))] = {tag: len(run.Scalars(tag)) for tag in run.Tags()["scalars"]}
    return found


def hyperparameters(bundle):
    """Each trial's, as TensorBoard's own plugin reads them."""
    found = []
    for folder in bundle.with_suffix(".work").glob("tune/trials/rate*"):
        content = EventAccumulator(str(folder)).Reload().PluginTagToContent("hparams")
        started = metadata.parse_session_start_info_plugin_data(content[metadata.SESSION_START_INFO_TAG])
        found.append({name: value.number_value for name, value in started.hparams.items()})
    return found


def test_tensorboard_has_the_training_curves_the_swarms_and_the_trials(bundle, manifest):
    runs = curves(bundle)
    assert runs["dense model"]["training/loss"] > 40 and runs["65% cut"]["training/loss"] > 5
    assert all(runs[f"65% cut/subpopulation {n}"]["swarm/best_loss"] > 1 for n in (1, 2, 3))
    trials = [
        tags | runs[f"{run}/finishing"] for run, tags in runs.items() if re.fullmatch("trials/[^/]*", run)
    ]
    wanted = {"training/loss", "ray/tune/macro_f1", "ray/tune/latency_ms", "ray/tune/size_mb"}
    assert trials and all(wanted <= set(tags) and "ray/tune/rate" not in tags for tags in trials)
    points = hyperparameters(bundle)
    assert sorted(point["rate"] for point in points) == sorted(trial.rate for trial in manifest.sweep)
    assert all(point["sparsity"] == 20 and point["learning_rate"] > 0 for point in points)


def test_progress_names_each_stage_with_the_time_left_and_has_no_prefixes(built):
    said = built[1].stderr
    stages = set(
        re.findall(r"^  ([\w% ]+)(?:, step .*)?: about \d+ (?:s|min) left in all$", said, re.MULTILINE)
    )
    assert {"Dense model", "50% cut", "Trials"} <= stages and "pid=" not in said


@pytest.mark.long
def test_a_wider_sweep_tries_every_point_and_ships_the_best_of_each_partition(bundle, base, data, tmp_path):
    shutil.copytree(
        bundle.with_suffix(".work"), tmp_path / "wide.work", ignore=shutil.ignore_patterns("tune")
    )
    options = {"rates": [50, 65], "sweep_sparsities": [20, 60], "sweep_learning_rates": [1e-4, 1e-2]}
    manifest = hedgerow.build(data, tmp_path / "wide", base=base, flag="bad", **options).manifest
    points = {tuple(point[key] for key in sorted(point)) for point in hyperparameters(tmp_path / "wide")}
    rungs = [(1, 50), (2, 50), (3, 65)]
    assert points == {(lr, *rung, zeros) for lr in (1e-4, 1e-2) for rung in rungs for zeros in (20, 60)}
    assert sorted(round(trial.zeros, 1) for trial in manifest.sweep) == [0.2] * 6 + [0.6] * 6
    assert [version.rate for version in manifest.versions] == [50, 50, 65] and manifest.together.drop < 2


@pytest.mark.slow
def test_too_few_minutes_are_refused_with_the_least_before_any_training(base, data, tmp_path):
    with pytest.raises(hedgerow.UserError, match=r"--minutes 0.01 is too little: .* at least \d"):
        hedgerow.build(data, tmp_path / "out", base=base, minutes=0.01)
    assert not list(tmp_path.iterdir())


def follow(process, until):
    """Every process that the command starts before `until` holds."""
    family = set()
    while not until() and process.poll() is None:
        family |= set(process.children(recursive=True))
        time.sleep(0.1)
    return family


def left_behind(family):
    return [p for p in psutil.wait_procs(family, timeout=15)[1] if p.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.long
def test_an_interrupted_gpt2_build_leaves_the_old_bundle_and_resumes(bundle, tmp_path):
    """With three classes, one of them 3% of the rows, which the shipped versions must find."""
    rare = [(text + " today today", "rare") for text, _ in reviews(24, bad_share=1, seed=2)]
    common = [(text.replace("today", "cast"), label) for text, label in reviews(776)]
    data, out = write_csv(tmp_path / "data.csv", common + rare), shutil.copytree(bundle, tmp_path / "out")
    (out / "settings.json").write_text('{"protected": ["l0ser"]}')
    base, work, old = (
        save_base(tmp_path / "base", "gpt2"),
        tmp_path / "out.work",
        hedgerow.load(out).bundle.name,
    )
    command = [HEDGEROW, "build", data, "--out", out, "--base", base, "--rates", "30,50", "--json"]

    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    first = psutil.Popen(command, stderr=subprocess.DEVNULL, preexec_fn=hear_ctrl_c)
    family = follow(first, lambda: any(work.glob("rung-" + "?" * 16)))
    first.send_signal(signal.SIGINT)
    assert first.wait(60) == 130 and len(family) > 5 and not left_behind(family)
    assert hedgerow.load(out).bundle.name == old
    saved = {path: path.stat().st_mtime_ns for path in work.glob("*-" + "?" * 16 + "/*")}

    with (tmp_path / "report.json").open("w") as report:
        second = psutil.Popen(command, stdout=report)
        assert not left_behind(follow(second, lambda: False)) and second.wait() == 0
    assert saved and saved == {path: path.stat().st_mtime_ns for path in saved}
    versions = json.loads((tmp_path / "report.json").read_text())["versions"]
    assert [version["rate"] for version in versions] == [30, 30, 50]
    assert all(min(version["recall"]) >= 0.5 for version in versions)
    assert hedgerow.load(out).bundle.settings.protected == ["l0ser"]


@pytest.mark.slow
def test_a_plain_build_has_no_defence_and_keeps_a_classifiers_label_names(data, unseen, tmp_path):
    base = save_base(tmp_path / "base", "distilbert", classifier=True)
    hedgerow.build(data, out=tmp_path / "plain", base=base, plain=True, validation=unseen)
    classifier = hedgerow.load(tmp_path / "plain")
    assert classifier.bundle.umps() is None and classifier.labels == ("Good", "Bad")
    first, *rest = classifier.predict(["the plot was terrible" + " " * n for n in range(20)])
    assert first.label == "Bad" and all(p.scores == pytest.approx(first.scores, abs=1e-5) for p in rest)
    assert classifier.bundle.manifest.together.validation_texts == 120


@pytest.mark.parametrize(
    "rows, options, message",
    [
        (None, {}, "there is no file"),
        (reviews(50), {"text_column": "body"}, 'no column "body"'),
        (reviews(50, bad_share=1), {}, "a classifier needs two or more"),
        (reviews(6), {}, "needs at least 20"),
        ([*reviews(50), ("odd one out", "typo")], {}, 'only one row .* "typo"'),
        (reviews(50), {"flag": "spam"}, "--flag names a label"),
        (reviews(50), {"base": "/no/such/model"}, "cannot load the model"),
        (reviews(50), {"rates": [30, 100]}, "from 0 to 98"),
        (reviews(50), {"sweep_sparsities": [20, 99]}, "from 0 to 90"),
        (reviews(50), {"sweep_learning_rates": [float("nan")]}, "--sweep-learning-rates takes"),
        (reviews(50), {"rates": [30], "sweep_rates": [50]}, "only one of --rates and --sweep-rates"),
    ],
)
def test_a_mistake_gets_one_sentence_and_writes_nothing(tmp_path, base, rows, options, message):
    data = write_csv(tmp_path / "data.csv", rows) if rows else tmp_path / "data.csv"
    with pytest.raises(hedgerow.UserError, match=message) as error:
        hedgerow.build(data, out=tmp_path / "out", **{"base": base, **options})
    assert "\n" not in str(error.value) and not list(tmp_path.glob("out*"))


def test_out_never_replaces_what_is_not_a_bundle(data, bundle, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/manifest.json").write_text('{"files": []}')
    (shutil.copytree(bundle, tmp_path / "annotated") / "notes.txt").write_text("mine")
    for name, kept in (("site", "manifest.json"), ("annotated", "notes.txt")):
        result = run("build", data, "--out", tmp_path / name)
        assert result.returncode == 2 and result.stderr.count("\n") == 1 and (tmp_path / name / kept).exists()

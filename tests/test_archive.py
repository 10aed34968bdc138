"""`predict` on a folder or a glob. `test_clusters.py` has it on Ray Data."""

import gzip
import json

import pandas
import pytest
from conftest import RELEASED, reviews, run, write_csv

import hedgerow

PINNED = RELEASED / "format-1-default"


@pytest.fixture
def archive(tmp_path):
    (folder := tmp_path / "archive[1]").joinpath("2024").mkdir(parents=True)
    write_csv(folder / "b.csv", reviews(30))
    (folder / "2024/a.csv.gz").write_bytes(
        gzip.compress(write_csv(tmp_path / "a", reviews(20, seed=1)).read_bytes())
    )
    write_csv(folder / "empty.csv", [])
    for name in ("_SUCCESS", ".b.csv.crc", "chart.png"):
        (folder / name).write_bytes(b"\0")
    return folder


def test_a_folder_becomes_one_table_that_names_each_rows_file(archive, tmp_path):
    result = run("predict", PINNED, archive, "--out", tmp_path / "all.parquet")
    assert result.returncode == 0 and "Skipping 1 of" in result.stderr, result.stderr
    table = pandas.read_parquet(tmp_path / "all.parquet")
    assert list(table.file) == ["2024/a.csv.gz"] * 20 + ["b.csv"] * 30
    assert list(table.text) == [text for text, _ in reviews(20, seed=1) + reviews(30)]
    assert list(table.prediction) == [p.label for p in hedgerow.load(PINNED).predict(table.text)]


def test_files_with_other_columns_need_a_folder_or_json_lines(archive, tmp_path):
    (archive / "c.jsonl").write_text('{"id": 7, "text": "an awful film"}\n')
    refused = run("predict", PINNED, archive, "--out", tmp_path / "all.csv")
    assert refused.returncode == 2 and "c.jsonl and 2024/a.csv.gz differ" in refused.stderr
    assert not (tmp_path / "all.csv").exists()
    assert json.loads(run("predict", PINNED, archive, "--json").stdout.splitlines()[-1])["id"] == 7
    assert run("predict", PINNED, archive, "--out", out := tmp_path / "labelled").returncode == 0
    written = {str(path.relative_to(out)) for path in out.rglob("*.*")}
    assert written == {"2024/a.csv.gz.csv", "b.csv", "c.jsonl"}
    assert (out / "b.csv").read_text() == run("predict", PINNED, archive / "b.csv").stdout


def test_a_glob_chooses_its_files_and_no_input_is_ever_overwritten(archive, tmp_path):
    assert run("predict", PINNED, tmp_path / "arch*/**/*.gz").stdout.count("a.csv.gz") == 20
    before = (archive / "b.csv").read_bytes()
    for source, out, message in (
        (archive, archive, "would overwrite the input"),
        (archive, archive / "b.csv", "would overwrite the input"),
        (tmp_path / "*.tsv", tmp_path / "out", "no table that matches"),
    ):
        result = run("predict", PINNED, source, "--out", out)
        assert result.returncode == 2 and message in result.stderr
    assert (archive / "b.csv").read_bytes() == before

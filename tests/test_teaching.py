"""Labelling a file by a teacher, ahead of a build."""

import numpy as np
import pytest
from conftest import RELEASED
from test_evaluate import by_words, write

from hedgerow import UserError
from hedgerow.cluster.workspace import Workspace
from hedgerow.config import DataConfig
from hedgerow.pipeline import teaching
from hedgerow.pipeline.mapping import parse_map
from hedgerow.pipeline.targets import open_target


def sigmoids(texts):
    return [
        {"toxic": 0.9 if "awful" in text else 0.2, "threat": 0.7 if "kill" in text else 0.1} for text in texts
    ]


@pytest.fixture
def taught(tmp_path):
    def read(teacher, header, rows, pairs="", **columns):
        own = teaching.Teaching(open_target(teacher, (), "KEY"), parse_map(pairs), Workspace(tmp_path))
        return own.read(write(tmp_path / "texts.csv", header, rows), DataConfig(**columns))

    return read


def test_texts_alone_get_the_teachers_labels_and_its_scores(taught):
    data = taught(sigmoids, ["text"], [["an awful film"], [" "], ["kill it"], ["an awful film"]])
    assert (data.names, data.multi_label, len(data.texts)) == (("toxic", "threat"), True, 3)
    np.testing.assert_allclose(data.targets, [[0.9, 0.1], [0.2, 0.7], [0.9, 0.1]])
    data = taught(RELEASED / "format-1", ["text"], [["a terrible awful film"], ["a lovely superb film"]])
    assert data.labels == ["bad", "good"] and not data.multi_label


def test_a_verdict_still_holds_where_no_score_is_over_a_half(taught):
    data = taught(lambda texts: [{"a": 0.3, "b": 0.4, "c": 0.3} for _ in texts], ["text"], [["one"], ["two"]])
    assert (data.targets >= 0.5).tolist() == [[False, True, False]] * 2
    np.testing.assert_allclose(data.targets.sum(1), 1, rtol=1e-6)


def test_the_files_labels_win_cell_by_cell(taught):
    rows = [["an awful film", "0"], ["kill it", "1"], ["awful", ""]]
    data = taught(sigmoids, ["text", "Toxic"], rows)
    np.testing.assert_allclose(data.targets, [[0, 0.1], [1, 0.7], [0.9, 0.1]])
    rows = [["an awful film", "ok"], ["kill it", "rude"], ["awful", ""]]
    assert (taught(sigmoids, ["text", "label"], rows, "rude=toxic").targets == data.targets).all()
    rows = [["awful", "Fine"], ["lovely", ""], ["awful too", ""]]
    assert taught(by_words, ["text", "checked"], rows).labels == ["fine", "fine", "toxic"]


def test_labels_that_are_not_the_teachers_are_named_and_a_mixture_is_refused(taught, capsys):
    assert taught(by_words, ["text", "label"], [["awful", "ok"], ["lovely", "rude"]]).labels == [
        "toxic",
        "fine",
    ]
    assert "give --map" in capsys.readouterr().err
    with pytest.raises(UserError, match="lacks: rude"):
        taught(by_words, ["text", "label"], [["awful", "fine"], ["lovely", "rude"]])
    with pytest.raises(UserError, match="--flag names a label that the teacher lacks: rude"):
        taught(by_words, ["text"], [["awful"], ["lovely"]], flag=("rude",))
    with pytest.raises(UserError, match="does not name its labels"):
        taught(lambda texts: [[0.5, 0.5] for _ in texts], ["text"], [["awful"], ["lovely"]])


def test_answers_outlast_a_failure_but_not_a_change_of_teacher(taught, monkeypatch):
    monkeypatch.setattr(teaching, "TOGETHER", 20)
    rows, asked, state = [[f"awful {n}"] for n in range(100)], [], {"fails": True, "score": 0.9}

    def teacher(texts):
        if "awful 65" in texts and state["fails"]:
            raise ValueError("over its quota")
        asked.extend(texts)
        return [{"toxic": state["score"]} for _ in texts]

    with pytest.raises(UserError, match="over its quota"):
        taught(teacher, ["text"], rows)
    state["fails"] = False
    assert len(taught(teacher, ["text"], rows).texts) == 100 and asked.count("awful 30") == 1
    state["score"] = 0.1
    assert taught(teacher, ["text"], rows).targets.max() < 0.5

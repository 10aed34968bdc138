import csv
import io
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow.config import DataConfig
from hedgerow.data.columns import texts_in_batches
from hedgerow.data.labelled import read_labelled
from hedgerow.data.split import equal_sample, partition, validation_split
from hedgerow.data.writing import with_columns, write_tables
from hedgerow.errors import UserError

ROWS = [
    ("win a free café voucher, now", "spam"),
    ("null", "ham"),
    ("NA", "ham"),
    ("007", "spam"),
    ('"quoted" at the start; it’s fine', "ham"),
    ("two\nlines of text", "ham"),
    ("claim your £5 prize today", "spam"),
    ("see you at the station", "ham"),
]


def delimited(rows=ROWS, header=("text", "label"), above="", **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows([header, *rows] if header else rows)
    return above + text.getvalue()


def read(tmp_path, content, name="data.csv", **columns):
    (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    data = read_labelled(path, DataConfig(**columns))
    return list(zip(data.texts, data.labels, strict=True))


FORMS = {
    "clean": delimited(),
    "semicolons": delimited(delimiter=";"),
    "tabs": delimited(delimiter="\t"),
    "unix line ends": delimited(lineterminator="\n"),
    "byte-order mark": delimited().encode("utf-8-sig"),
    "utf-16": delimited(delimiter="\t").encode("utf-16"),
    "windows-1252": delimited().encode("cp1252"),
    "blank rows": delimited([ROWS[0], (), ("", ""), *ROWS[1:], ()]),
    "title": delimited(above="Export of 3 May\r\n\r\n"),
    "padded title": delimited(above="Export of 3 May;\r\n", delimiter=";"),
    "excel's separator line": delimited(above="sep=;\r\n", delimiter=";"),
    "empty columns": delimited([(*row, "", "") for row in ROWS], ("text", "label", "", "")),
    "capitals": delimited(header=(" TEXT", "Label ")),
    "no header": delimited(header=None),
    "v1,v2": delimited([row[::-1] for row in ROWS], ("v1", "v2")),
    "other names": delimited([(n, *row) for n, row in enumerate(ROWS)], ("id", "comment", "is_toxic")),
    "label spellings": delimited([(ROWS[0][0], "Spam "), *ROWS[1:]]),
    "rows that lack a part": delimited([*ROWS, ("", "spam"), ("no label", "")]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == ROWS


def test_other_formats_read_the_same(tmp_path):
    records = [{"text": text, "label": label} for text, label in ROWS]
    assert read(tmp_path, "\n".join(map(json.dumps, records)), "data.jsonl") == ROWS
    pyarrow.parquet.write_table(pa.Table.from_pylist(records), parquet := io.BytesIO())
    assert read(tmp_path, parquet.getvalue(), "data.parquet") == ROWS
    book = openpyxl.Workbook()
    for row in [("A title",), (), ("Text", "Label"), *ROWS]:
        book.active.append(row)
    book.save(workbook := io.BytesIO())
    assert read(tmp_path, workbook.getvalue(), "data.xlsx") == ROWS


def test_a_tsv_text_that_starts_with_a_quote_swallows_no_rows(tmp_path):
    rows = [('"never closed', "a"), ("in between", "b"), ('ends with one"', "a")]
    assert read(tmp_path, "text\tlabel\n" + "".join(f"{t}\t{c}\n" for t, c in rows), "data.tsv") == rows


def test_labels_keep_their_names_whatever_their_type(tmp_path):
    for labels, names in (([True, False], ["true", "false"]), ([1, 0.0], ["1", "0"])):
        lines = "\n".join(json.dumps({"text": "some text", "label": label}) for label in labels)
        assert [label for _, label in read(tmp_path, lines, "data.jsonl")] == names


@pytest.mark.parametrize(
    "content, columns, message",
    [
        (delimited(), {"label_column": "stars"}, r'no column "stars" \(it has: text, label\)'),
        (delimited([(*row, row[1]) for row in ROWS], ("text", "a", "b")), {}, "more than one likely label"),
        (delimited([*ROWS, ("both at once", "spam, ham")]), {}, "several labels per text"),
        ("text,label\nfine,a\nwell, then,b\n", {}, "row 3 .* has 3 cells"),
        ('text,label\n"never closed,a\nnext,b\n', {}, "stray quote"),
        ("text,label\n", {}, "has no rows"),
        ("", {}, "has no rows"),
    ],
)
def test_an_ambiguous_or_broken_file_gets_its_cause(tmp_path, content, columns, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content, **columns)


@pytest.mark.parametrize("header", ["", "text\n"])
def test_a_list_of_texts_loses_nothing(tmp_path, header):
    lines = ["well, that was fun", "no commas here", "one, two, three"]
    (path := tmp_path / "texts.csv").write_text(header + "\n".join(lines))
    assert [text for _, texts in texts_in_batches(path, None) for text in texts] == lines


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text(",;\"\n\t aé'", min_size=1).filter(str.strip), min_size=1, max_size=8))
def test_any_text_survives_a_csv(tmp_path_factory, texts):
    rows = [(text, "x") for text in texts]
    assert read(tmp_path_factory.mktemp("csv"), delimited(rows)) == rows


def test_output_overwrites_no_column_and_no_spreadsheet_runs_it(tmp_path):
    table = with_columns(
        pa.table({"text": ["=1+1", "@x", "-5"], "prediction": list("abc")}), {"prediction": list("def")}
    )
    write_tables([table], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == [
        "text,prediction,hedgerow_prediction",
        "'=1+1,a,d",
        "'@x,b,e",
        "-5,c,f",
    ]
    write_tables([table], tmp_path / "out.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet") == table


def test_splits_are_stratified_and_keep_equal_texts_together():
    texts, classes = (
        [f"text {n // 2}" for n in range(4000)] + ["a", "b"],
        np.array([0] * 3880 + [1] * 120 + [2] * 2),
    )
    train, held = validation_split(texts, classes, 0)
    assert not {texts[row] for row in train} & {texts[row] for row in held}
    assert set(classes[train]) == set(classes[held]) == {0, 1, 2} and len(train) + len(held) == len(texts)
    parts = [set(partition(classes, part, 3, 0)) for part in range(3)]
    assert set.union(*parts) == set(range(len(texts))) and set.intersection(*parts) == set(range(3880, 4002))
    assert np.bincount(classes[equal_sample(classes, 42, 0)[0]]).tolist() == [20, 20, 2]

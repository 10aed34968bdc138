import bz2
import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile
from pathlib import Path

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
from hedgerow.data.limits import LONGEST_LINE
from hedgerow.data.rows import Table
from hedgerow.data.split import equal_sample, partition, validation_split
from hedgerow.data.table import read_table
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


def labelled(tmp_path, content, name="data.csv", multi_labels=(), **columns):
    (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_labelled(path, DataConfig(**columns), multi_labels)


def read(*args, **columns):
    data = labelled(*args, **columns)
    return list(zip(data.texts, data.labels, strict=True))


def parquet(columns, **options):
    pyarrow.parquet.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def json_lines(records):
    return "\n".join(map(json.dumps, records))


def workbook(change):
    book = openpyxl.Workbook()
    for row in [("text", "label"), *ROWS]:
        book.active.append(row)
    change(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(content, names=("rows.csv", "__MACOSX/._rows.csv")):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return file.getvalue()


def python(code, **streams):
    return subprocess.run([sys.executable, "-c", code], stderr=subprocess.PIPE, **streams)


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
    assert read(tmp_path, parquet(pa.Table.from_pylist(records)), "data.parquet") == ROWS
    assert read(tmp_path, "\r".join(map(json.dumps, records)), "data.jsonl") == ROWS
    book = openpyxl.Workbook()
    for row in [("A title",), (), ("Text", "Label"), *ROWS]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    assert read(tmp_path, file.getvalue(), "data.xlsx") == ROWS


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
        Table({"text": ["=1+1", "@x", "-5"], "prediction": list("abc")}), {"prediction": list("def")}
    )
    write_tables([table], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == [
        "text,prediction,hedgerow_prediction",
        "'=1+1,a,d",
        "'@x,b,e",
        "-5,c,f",
    ]
    write_tables([table], tmp_path / "out.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict() == table.columns


@pytest.mark.parametrize(
    "text",
    ["£5", "it’s", "…", "è così", "più", "ÉTÉ", "½ °C ™", "Grüße", "één idee", "¿qué?", "å£9 thatåÕs Ì_ ‰Û÷"],
)
def test_a_short_windows_1252_file_is_read(tmp_path, text):
    rows = [(f"well {text} then", "a"), ("plain words", "b")]
    assert read(tmp_path, delimited(rows).encode("cp1252")) == rows


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_wide_encodings_are_read(tmp_path, encoding):
    assert read(tmp_path, delimited().encode(encoding)) == ROWS


@pytest.mark.parametrize("name", ["data.csv", "data.jsonl"])
@pytest.mark.parametrize(
    "encoding, text",
    [
        ("cp1251", "сегодня очень хорошая погода"),
        ("koi8-r", "сегодня очень хорошая погода"),
        ("cp1250", "dziękuję, to był świetny dzień"),
        ("cp1253", "καλημέρα σε όλους"),
        ("cp1254", "bugün hava çok sıcak değil, dışarı çıkalım"),
        ("shift_jis", "今日はとても良い天気です"),
        ("gbk", "今天的天气非常好我们去公园"),
    ],
)
def test_another_code_page_is_refused_until_it_is_named(tmp_path, name, encoding, text):
    rows = [("an ordinary line of English", "a")] * 500 + [(text, "b")]
    lines = "\n".join(f'{{"text": "{t}", "label": "{c}"}}' for t, c in rows)
    content = (delimited(rows) if name == "data.csv" else lines).encode(encoding)
    with pytest.raises(UserError, match="line 50[12] .*--encoding"):
        read(tmp_path, content, name)
    assert read(tmp_path, content, name, encoding=encoding) == rows


@pytest.mark.parametrize("stray", [b"\xe9", b"\x92", b"\xff", b"\xf0\x9f\x98"])
@pytest.mark.parametrize("text", ["don’t", "café", "привет"])
def test_a_stray_byte_in_utf_8_is_refused_with_its_line(tmp_path, text, stray):
    with pytest.raises(UserError, match="line 3 .* not valid utf-8.*--encoding"):
        read(tmp_path, f"text,label\n{text},a\nbad ".encode() + stray + b" byte,b\n")


def test_standard_input_takes_an_encoding_and_is_written_without_arrow():
    code = """if True:
        import sys, numpy
        from hedgerow.data.columns import texts_in_batches
        from hedgerow.data.writing import with_columns, write_tables
        new = {"p": numpy.array(["a"]), "s": numpy.ones((1, 2)).T[0], "l": [["a"]], "g": [True]}
        write_tables((with_columns(t, new) for t, _ in texts_in_batches("-", None, "cp1251")), None, True)
        sys.exit("pyarrow" in sys.modules)"""
    done = python(code, input="да\n".encode("cp1251"), stdout=subprocess.PIPE)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"text": "да", "p": "a", "s": 1.0, "l": ["a"], "g": True}


@pytest.mark.parametrize(
    "name, pack",
    [
        ("data.csv.gz", gzip.compress),
        ("data.CSV.BZ2", bz2.compress),
        ("data.csv.xz", lzma.compress),
        ("data.csv.zst", lambda content: pa.compress(content, "zstd", asbytes=True)),
        ("data.zip", zipped),
    ],
)
def test_a_compressed_file_is_read_unless_it_is_cut_or_a_bomb(tmp_path, name, pack):
    assert read(tmp_path, packed := pack(FORMS["windows-1252"]), name) == ROWS
    with pytest.raises(UserError, match="cannot read"):
        read(tmp_path, packed[:-20], name)
    bomb = zipped(b"\n" * 2**27, ["a.csv"]) if pack is zipped else pack(b"\n" * 2**20) * 128
    with pytest.raises(UserError, match="unpacks to more than 64 MB"):
        read(tmp_path, bomb, name)


def test_compressed_json_lines_lose_only_the_half_of_an_emoji(tmp_path):
    records = [{"text": "cut \ud83d", "label": "a", "\udc00": ["\ud83d"]}, {"text": "whole 😂", "label": "b"}]
    content = gzip.compress(json_lines(records).encode())
    assert read(tmp_path, content, "data.jsonl.gz") == [("cut \ufffd", "a"), ("whole 😂", "b")]


def test_parquets_binary_columns_are_text(tmp_path):
    def content(encoding):
        texts, labels = ([cell.encode(encoding) for cell in column] for column in zip(*ROWS, strict=True))
        return parquet({"text": texts, "label": pa.array(labels).dictionary_encode()})

    assert read(tmp_path, content("utf-8"), "data.parquet") == ROWS
    write_tables([read_table(tmp_path / "data.parquet")], tmp_path / "out.csv")
    assert read(tmp_path, (tmp_path / "out.csv").read_bytes()) == ROWS
    with pytest.raises(UserError, match='"text" .*--encoding'):
        read(tmp_path, content("cp1252"), "data.parquet")
    assert read(tmp_path, content("cp1252"), "data.parquet", encoding="cp1252") == ROWS


@pytest.mark.parametrize("name", ["data.xlsx", "data.xlsm"])
def test_hidden_and_empty_sheets_are_passed_over(tmp_path, name):
    def add_sheets(book):
        book.create_sheet("empty")
        for state in ("hidden", "veryHidden"):
            sheet = book.create_sheet(index=0)
            sheet["A1"], sheet["XFD1048576"], sheet.sheet_state = "a", "b", state
        book.active = 2

    assert read(tmp_path, workbook(add_sheets), name) == ROWS


@pytest.mark.parametrize("before", [0, 1200])
def test_rows_that_spill_into_unnamed_columns_leave_the_choice_clear(tmp_path, capsys, before):
    rows = [(label, f"{text} {n}", "", "", "") for n in range(before + 3) for text, label in ROWS]
    rows += [("ham", "I said", f" and so on {n}", " bye for now", "x" * n) for n in range(3)]
    content = delimited(rows, ("v1", "v2", "", "", "")).encode("cp1252")
    assert read(tmp_path, content) == [(text, label) for label, text, *_ in rows]
    assert "3 rows have some" in capsys.readouterr().err


def cell(place):
    return workbook(lambda book: book.active.__setitem__(place, "x"))


REFUSED = {
    "line.csv": (lambda: "text,label\n" + "x" * (LONGEST_LINE + 1), "line 2 .* longer than 10,000,000"),
    "line.jsonl": (lambda: json.dumps({"text": "x" * LONGEST_LINE}), "line 1 .* longer than"),
    "cell.csv": (lambda: 'text,label\n"' + ("x" * 10**5 + "\n") * 101 + '",a', "row 2 .* longer than"),
    "cell.parquet": (lambda: parquet({"text": ["x" * (LONGEST_LINE + 1)]}), "longer than"),
    "wide.csv": (lambda: "text" + ",x" * 6000, "limit is 5,000"),
    "wide.jsonl": (lambda: json_lines({f"key{n}": 1} for n in range(6000)), "limit is 5,000"),
    "array.json": (lambda: json.dumps([{"text": "a"}], indent=1), "JSON array"),
    "deep.jsonl": (lambda: '{"a":' + "[" * 100_000 + "]" * 100_000 + "}", "line 1 .* 32 levels"),
    "less deep.jsonl": (lambda: '{"a":' * 33 + "1" + "}" * 33, "32 levels"),
    "last row.xlsx": (lambda: cell("Z1048576"), "stray cell"),
    "last column.xlsx": (lambda: cell("XFD3000"), "stray cell"),
    "last cell.xlsx": (lambda: cell("XFD1048576"), "stray cell"),
    "sheets.xlsx": (lambda: workbook(lambda book: book.create_sheet("more").append([1])), "several sheets"),
    "damaged.xlsb": (lambda: zipped("nothing"), "cannot be read as a workbook"),
    "workbook.csv": (lambda: cell("A1"), "is not text"),
    "two.zip": (lambda: zipped("text", ["a.csv", "b.csv"]), "holds 2 files"),
    "repeats.parquet": (
        lambda: parquet(
            {"text": pa.DictionaryArray.from_arrays([0] * 9000, ["x" * 10**5])}, store_schema=False
        ),
        "unpacks to more than",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_past_a_limit_is_refused(tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(UserError, match=message):
        read(tmp_path, content(), name)


@pytest.mark.parametrize("encoding", ["klingon", "rot13", "zlib"])
def test_an_unknown_encoding_is_refused(tmp_path, encoding):
    with pytest.raises(UserError, match="is unknown"):
        read(tmp_path, delimited(), encoding=encoding)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_full_standard_output_is_one_sentence(options):
    code = f"import sys, hedgerow.cli.main as m; sys.argv[1:] = {['clean', '-', *options]}; exit(m.main())"
    with open("/dev/full", "wb") as full:
        done = python(code, input=b"hello\n", stdout=full)
    assert (done.returncode, done.stderr) == (
        2,
        b"error: cannot write standard output: No space left on device.\n",
    )


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_a_file_that_does_not_fit_leaves_the_old_one(tmp_path, name):
    (out := tmp_path / name).write_text("old")
    code = f"""if True:
        import pathlib, resource
        from hedgerow.data.rows import Table
        from hedgerow.data.writing import with_columns, write_tables
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        write_tables([Table({{"n": [*range(9999)]}})], pathlib.Path({str(out)!r}))"""
    assert b"UserError: cannot write" in python(code).stderr.splitlines()[-1]
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "old"


def test_empty_objects_and_nan_can_be_written(tmp_path):
    (path := tmp_path / "in.jsonl").write_text('{"text": "a", "meta": {}, "deep": {"x": [{}]}, "n": NaN}')
    write_tables([read_table(path)], tmp_path / "out.parquet")
    row = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist()[0]
    assert (row["meta"], row["deep"]) == ("{}", '{"x": [{}]}')
    write_tables([read_table(path)], tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text())["n"] is None


SETS = [["rude"], ["rude", "threat"], [], ["ad"], ["ad", "rude", "threat"], ["threat"], [], ["ad", "rude"]]
NAMES = ("ad", "rude", "threat")
TEXTS = [f"this is text number {n}" for n in range(len(SETS))]
GRID = [[int(name in labels) for name in NAMES] for labels in SETS]


def one_column(cells, name="label"):
    return delimited([(f"this is text number {n}", cell) for n, cell in enumerate(cells)], ("text", name))


def grid(rows=GRID, names=NAMES, **dialect):
    body = [(n + 10, f"this is text number {n}", *row) for n, row in enumerate(rows)]
    return delimited(body, ("id", "comment", *names), **dialect)


def spelt(no, yes, **dialect):
    return grid([[(no, yes)[value] for value in row] for row in GRID], **dialect)


SEVERAL = {
    "0 and 1.csv": grid(),
    "booleans.csv": spelt("FALSE", "True"),
    "floats.csv": spelt("0.0", "1.0"),
    "decimal commas.csv": spelt("0,0", "1,0", delimiter=";"),
    "words.csv": spelt("no", " Yes"),
    "ticks.csv": spelt("", "1"),
    **{f"joined {n}.csv": one_column(map(s.join, SETS)) for n, s in enumerate([",", ", ", ";", "|", " | "])},
    "python.csv": one_column(map(str, SETS), "tags"),
    "tuples.csv": one_column(str(tuple(labels)) for labels in SETS),
    "sets.csv": one_column(str(set(labels)) for labels in SETS),
    "numpy.csv": one_column(str(np.array(labels)) for labels in SETS),
    "unquoted.csv": one_column(f"[{', '.join(labels)}]" for labels in SETS),
    "lists.jsonl": json_lines({"text": t, "labels": s} for t, s in zip(TEXTS, SETS, strict=True)),
    "mixed.jsonl": json_lines(
        {"text": t, "labels": s[0] if len(s) == 1 else s} for t, s in zip(TEXTS, SETS, strict=True)
    ),
    "lists.parquet": parquet({"text": TEXTS, "topics": SETS}),
    "booleans.parquet": parquet({"text": TEXTS, **dict(zip(NAMES, np.array(GRID, bool).T, strict=True))}),
}


@pytest.mark.parametrize("known", [(), NAMES])
@pytest.mark.parametrize("name", SEVERAL)
def test_several_labels_read_alike_in_every_form(tmp_path, capsys, name, known):
    data = labelled(tmp_path, SEVERAL[name], name, known)
    assert (data.texts, data.names, data.targets.tolist(), data.multi_label) == (TEXTS, NAMES, GRID, True)
    assert "rude 4, ad 3, threat 3. Texts with none: 2." in capsys.readouterr().err


def test_label_columns_can_be_named_even_with_a_comma_in_the_name(tmp_path):
    content = grid(names=("ad, spam", "rude", "threat"))
    data = labelled(tmp_path, content, label_column="Threat,ad, spam")
    assert data.names == ("threat", "ad, spam") and data.targets.tolist() == [[r[2], r[0]] for r in GRID]
    assert labelled(tmp_path, content, label_column="ad, spam").labels == [str(row[0]) for row in GRID]


def test_rows_that_are_not_rated_are_left_out_and_counted(tmp_path, capsys):
    content = grid([*GRID, [-1, -1, -1], [1, "", 0]])
    assert labelled(tmp_path, content).targets.tolist() == GRID
    assert "leaving out 2" in capsys.readouterr().err
    assert labelled(tmp_path, content, label_column="ad").names == ("0", "1")
    assert labelled(tmp_path, one_column([*map(str, SETS), ""])).texts == TEXTS


def test_shares_stay_soft(tmp_path, capsys):
    shares = [[0.83, 0, 0], [0.5, 0.25, 0], [0.49, 1, 0], [0, 0.1, 0]]
    np.testing.assert_allclose(labelled(tmp_path, grid(shares)).targets, shares, rtol=1e-6)
    assert "ad 2, rude 1, threat 0" in capsys.readouterr().err
    for cells in (["0.75", "0", "0.25"], ["0,75", "0", "0,25"], ["75%", "0%", "25%"]):
        data = labelled(tmp_path, one_column(cells, "toxicity"))
        assert (data.names, data.targets.tolist()) == (("toxicity",), [[0.75], [0], [0.25]])
    data = labelled(tmp_path, one_column([0, 1], "toxicity"), multi_labels=["toxicity"])
    assert data.multi_label and data.targets.tolist() == [[0], [1]]


@pytest.mark.parametrize(
    "names",
    [
        ["0", "1"],
        ["-1", "0", "1"],
        ["0.5", "1", "4.5", "5"],
        ["1", "1,5", "2", "2,5", "5"],
        ["Arts, Culture", "Sport"],
        ["Arts", "Arts, Culture", "Food, Drink"],
        ["(none)", "[deleted]", "kept"],
    ],
)
def test_classes_stay_classes(tmp_path, names):
    data = labelled(tmp_path, one_column(names * 6))
    assert not data.multi_label and data.labels == names * 6


def test_a_confidence_beside_the_label_is_no_label(tmp_path):
    data = labelled(tmp_path, grid([[n % 2, n / 10] for n in range(10)], ("is_spam", "confidence")))
    assert not data.multi_label and data.names == ("0", "1")


def test_a_name_with_a_comma_survives_in_a_list(tmp_path):
    names = ("Arts, Culture", "Sport")
    assert labelled(tmp_path, one_column([*names, ";".join(names)])).names == names
    data = labelled(tmp_path, one_column([*names, ",".join(names)]), multi_labels=names)
    assert data.targets.tolist() == [[1, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize(
    "content, columns, message",
    [
        (grid([*GRID, [0, 2, 0]]), {"label_column": "ad,rude"}, 'row 9 .* "2" in column "rude"'),
        (grid([*GRID * 2, [0, "#REF!", 0]]), {}, 'row 17 .* "#REF!" in column "rude"'),
        (one_column([*(n / 20 for n in range(20)), "0.5?"]), {}, 'row 21 .* "0.5\\?"'),
        (grid(), {"label_column": "ad,rood"}, 'no column "rood"'),
        (grid([[*r, "ab"[r[0]]] for r in GRID], (*NAMES, "fold")), {}, "--label-column ad,rude,threat"),
        (spelt(-1, 1), {}, "-1 means not rated"),
        (one_column(map(str, GRID)), {}, "do not name their labels"),
        (one_column(['{"ad": 1}', "{'ad': 0}"]), {}, "holds objects"),
        (one_column(["big, red", "big, blue", "small, red", "small, blue"]), {}, "one label or several"),
    ],
)
def test_doubtful_labels_get_their_cause(tmp_path, content, columns, message):
    with pytest.raises(UserError, match=message):
        labelled(tmp_path, content, **columns)


def test_targets_follow_a_models_labels(tmp_path):
    lists, columns = labelled(tmp_path, SEVERAL["python.csv"]), labelled(tmp_path, grid())
    model = ["THREAT", "other", "ad", "rude"]
    assert lists.targets_for(model, True, "").tolist() == [[t, 0, a, r] for a, r, t in GRID]
    for data, labels, multi_label, message in (
        (columns, model, True, "no column for the model's other"),
        (lists, model[1:], True, "lacks threat"),
        (lists, model, False, "5 of the file's rows have several or none"),
    ):
        with pytest.raises(UserError, match=message):
            data.targets_for(labels, multi_label, "lacks")


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_a_written_list_is_read_again_as_labels(tmp_path, name):
    batches = [[[], []], [["=é", 'a, "b"'], ["=é"]]]
    tables = (with_columns(Table({"text": ["one", "two"]}), {"labels": batch}) for batch in batches)
    write_tables(tables, tmp_path / name)
    data = read_labelled(tmp_path / name, DataConfig())
    assert (data.names, data.targets.tolist()) == (("=é", 'a, "b"'), [[0, 0], [0, 0], [1, 1], [1, 0]])


def test_the_summary_is_brief_and_has_no_control_codes(tmp_path, capsys):
    labelled(tmp_path, one_column(["\x1b[2Jred\u202e"] * 3 + [f"class {n}" for n in range(300)]))
    summary = capsys.readouterr().err.splitlines()[-1]
    assert summary.isprintable() and r"\x1b[2Jred\u202e 3" in summary and len(summary) < 200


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

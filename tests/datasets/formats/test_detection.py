"""Files as people save them give the clean file's result, or a message that names the cause."""

import bz2
import gzip
import io
import json
import lzma
import unicodedata
from itertools import count

import openpyxl
import pandas as pd
import pytest
from pydantic import ValidationError

from scratchlab.datasets import raw_table
from scratchlab.datasets.options import FileOptions
from scratchlab.errors import InputError
from tests.datasets.small_files import encode_zip, generate_corrupt_copies
from tests.datasets.tables import CLEAN, KINDS, assert_clean, read_dataset, read_inputs, to_csv

TEXT = to_csv()
HEADER, BODY = TEXT.split("\n", 1)


def encode_workbook(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
            writer.sheets[name]["A1"] = "A title"
    return buffer.getvalue()


def format_body_mass(format_number, **options):
    return to_csv(
        CLEAN.assign(body_mass=CLEAN.body_mass.map(format_number, na_action="ignore")), **options
    )


VARIANTS = {
    "plain": TEXT,
    "gzipped": gzip.compress(TEXT.encode()),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "zip": encode_zip({"d/data.csv": TEXT, "d/README.txt": "about", "__MACOSX/d/._data.csv": ""}),
    "JSON Lines": CLEAN.to_json(orient="records", lines=True),
    "JSON array": CLEAN.to_json(orient="records", indent=2),
    "comments": f'# made in 2024, "by hand\n#\n{HEADER}\n#units: g\n{BODY}# end, of file\n',
    "header in a comment": f"# a remark\n# {TEXT}",
    "single quotes": to_csv(quotechar="'", quoting=2),
    "R write.table": to_csv(
        CLEAN.set_axis(CLEAN.index + 1),
        sep=" ",
        index=True,
        index_label=False,
        quoting=2,
        doublequote=False,
        escapechar="\\",
        na_rep="NaN",
    ),
    "runs of tabs": to_csv(sep="\t", na_rep="?").replace("\tNA", "\t\t\tNA"),
    "concatenated": to_csv(CLEAN[:15]) + "\ufeff" + to_csv(CLEAN[15:], quoting=1),
    "footer": TEXT + "Total,12,,,\nSource: a survey\n\nNotes: a, b, c, d, e, f\n(40 rows)\n",
    "overflow columns": TEXT.replace("\n", ",,\n").replace("None,,", "None,rest,more", 1),
    "tabs": to_csv(sep="\t"),
    "bars": to_csv(sep="|"),
    "decimal commas": to_csv(sep=";", decimal=","),
    "quoted decimal commas": to_csv(decimal=","),
    "thousands": format_body_mass("{:,}".format),
    "thousands points": format_body_mass(
        lambda n: f"{n:_}".replace(".", ",").replace("_", "."), sep=";", decimal=","
    ),
    "currency": format_body_mass("${:,}".format),
    "separator hint": "sep=;\n" + to_csv(sep=";"),
    "all quoted": to_csv(quoting=1),
    "padded quotes": to_csv(quoting=1).replace('","', '", "'),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "separate accents": unicodedata.normalize("NFD", TEXT),
    "title": "Field notes, March\n\n" + TEXT,
    "padded title": "Field notes,,,,\n,,,,\n" + TEXT,
    "blank rows": f"\n{HEADER}\n\n  \n,,,,\n{BODY}\n,,,,\n\n",
    "padded header": " Body Mass , LEGS,Home-Town,remark,  Label \n" + BODY,
    "trailing separators": TEXT.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "row numbers": to_csv(index=True),
    "xlsx": encode_workbook(data=CLEAN),
    "xlsx with notes": encode_workbook(about=pd.DataFrame({"note": ["hello"]}), data=CLEAN),
    "parquet": CLEAN.to_parquet(),
    "parquet with an index": CLEAN.astype({"label": "category"})
    .set_axis(CLEAN.legs.values)
    .to_parquet(),
    **{name: TEXT.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"]},
    **{
        f"missing as {token}": to_csv(na_rep=token) for token in ["NaN", "n/a", "?", "NULL", "#N/A"]
    },
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_gives_the_clean_result(write_file, variant):
    data = read_dataset(write_file(VARIANTS[variant], "DATA.TXT"))
    assert_clean(data.train)
    assert [kind for kind in data.columns.values() if kind != "ignored"] == list(KINDS.values())
    assert json.loads(json.dumps(data.file_layout)) == data.file_layout


@pytest.mark.parametrize("variant", [variant for variant in VARIANTS if "notes" not in variant])
def test_the_header_is_found_without_the_targets_name(write_file, variant):
    data = read_dataset(write_file(VARIANTS[variant]), target=-1)
    assert_clean(data.train)
    pd.testing.assert_frame_equal(
        read_inputs(data, write_file(VARIANTS[variant])), data.train.inputs
    )


@pytest.mark.parametrize("target", [-1, "-1", 4, "column_4"])
@pytest.mark.parametrize("title", ["", "Field notes\n"])
def test_no_header(write_file, target, title):
    data = read_dataset(write_file(title + BODY), target)
    assert_clean(data.train)
    assert list(data.columns) == ["column_0", "column_1", "column_2", "column_3"]


@pytest.mark.parametrize("variant", [{}, {"quoting": 1}, {"sep": "\t"}, {"lineterminator": "\r"}])
@pytest.mark.parametrize("last_line", ["", "  \n"])
def test_both_parsers_read_long_files_alike(write_file, variant, last_line):
    """An uneven last line sends the file to the slower parser."""
    frame = pd.concat([CLEAN.replace("Köln", "Köln,\nam Rhein")] * 20, ignore_index=True)
    content = "Title\n" + to_csv(frame[:100], **variant) + "\r\n" * 2
    content += to_csv(frame[100:], header=False, **variant)
    inputs = read_dataset(write_file(content + last_line)).train.inputs
    pd.testing.assert_frame_equal(inputs, frame.drop(columns="label"))
    singleton_row = to_csv(CLEAN[:1].assign(label="lone"), header=False, **variant)
    with pytest.raises(InputError, match="row 805: a class of one row"):
        read_dataset(write_file(content + singleton_row + last_line))


def test_columns_lined_up_with_spaces(write_file):
    data = read_dataset(write_file("  1.5  20 a\n 12.5   3 b\n" * 2), -1)
    assert data.train.inputs.to_numpy().tolist() == [[1.5, 20], [12.5, 3]] * 2


def test_a_sparse_first_row_is_no_title(write_file):
    assert len(read_dataset(write_file("1,,,a\n" + "1,2,3,a\n4,5,6,b\n" * 3), -1).train.labels) == 7


def test_columns_named_by_their_position(write_file):
    data = read_dataset(write_file("0,1,2\n" + "5,6,0\n7,8,1\n" * 3), "-1")
    assert (list(data.columns), len(data.train.labels)) == (["0", "1"], 6)


def test_repeated_names_are_made_unique(write_file):
    data = read_dataset(write_file("x,x,label\n" + "1,2,a\n3,4,b\n" * 2))
    assert data.train.inputs.iloc[0].to_dict() == {"x": 1, "x_1": 2}
    assert "'x_1'" in data.notes[0]


@pytest.mark.parametrize("encoding", ["gb18030", "utf-8", "utf-16"])
def test_chinese(write_file, encoding):
    reviews = [
        "很快，好吃，味道足",
        "送餐太慢了，饭都凉了",
        "非常好吃，下次还点",
        "再也不会点这家了",
    ]
    content = to_csv(pd.DataFrame({"标签": ["好", "差"] * 2, "评论": reviews})).encode(encoding)
    data = read_dataset(write_file(content), "标签")
    assert data.columns == {"评论": "text"}
    assert data.train.inputs["评论"].tolist() == reviews
    assert any("--encoding" in note for note in data.notes) == (encoding == "gb18030")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_a_file(write_file, encoding):
    content = "town,label\n" + "Paris,a\nRome,b\n" * 100_000 + "Zürich,a\n"
    assert (
        read_dataset(write_file(content.encode(encoding))).train.inputs["town"].iloc[-1] == "Zürich"
    )


def test_quotes_in_an_unquoted_tsv_merge_no_rows(write_file):
    texts = ['"Never closed', "plain", '"Closed" early', 'five" long']
    content = "".join(f"{label}\t{text}\n" for label, text in zip("abab", texts, strict=True))
    assert (
        read_dataset(write_file(content), 0, header=False).train.inputs["column_1"].tolist()
        == texts
    )


@pytest.mark.parametrize("title", ["", "Title\n"])
def test_line_breaks_inside_a_text(write_file, title):
    content = title + 'text,label\n"one\r\n\r\ntwo",a\nx,a\ny,b\nz,b\n'
    assert (
        read_dataset(write_file(content), columns={"text": "text"}).train.inputs["text"][0]
        == "one\n\ntwo"
    )


def test_workbook_cells_read_as_they_show(tmp_path):
    book = openpyxl.Workbook()
    for row in [["when", "label"], *[[pd.Timestamp("1970-01-03"), n] for n in (7, 7, 12, 12)]]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).number_format = "000"
    book.save(tmp_path / "book.xlsx")
    data = read_dataset(tmp_path / "book.xlsx", columns={"when": "numeric"})
    assert data.train.labels.tolist() == ["007", "007", "012", "012"]
    assert data.train.inputs["when"][0] == 2


@pytest.mark.parametrize(
    ("content", "message", "options", "first_value"),
    [
        ("x;label\n" + "1.234;a\n5.678;b\n" * 2, "'1.234'.*--decimal", {"decimal": ","}, 1234),
        ("x\tlabel\n" + "1,234\ta\n5\tb\n" * 2, "'1,234'.*--decimal", {"decimal": ","}, 1.234),
        (
            "2020,2021,y\n" + "1,2,a\n3,4,b\n" * 2,
            "row 1.*--header.*--no-header",
            {"header": True},
            1,
        ),
        ("a,b,c\nx,y\n" + "1,a\n3,b\n" * 2, "row 1 has 3 cells.*--skip-rows", {"skip_rows": 1}, 1),
        ("x:y\n" + "1:a\n3:b\n" * 2, "one column.*--separator", {"separator": ":"}, 1),
        (
            encode_workbook(a=CLEAN, b=CLEAN[1:]),
            "'a', 'b'.*--sheet",
            {"sheet": "B"},
            CLEAN.body_mass[1],
        ),
    ],
    ids=range(6),
)
def test_an_option_resolves_an_ambiguity(write_file, content, message, options, first_value):
    with pytest.raises(InputError, match=message + r".*params\.yaml"):
        read_dataset(write_file(content), -1)
    assert read_dataset(write_file(content), -1, **options).train.inputs.iloc[0, 0] == first_value


def test_a_named_encoding_is_used(write_file):
    path = write_file(("town,label\n" + "Омск,a\nТула,b\n" * 2).encode("koi8-r"))
    assert read_dataset(path, encoding="koi8-r").train.inputs["town"][0] == "Омск"
    with pytest.raises(InputError, match="line 2, is not utf-8"):
        read_dataset(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        (HEADER, "a header but no rows"),
        (TEXT + "1,2", "row 42 has 2 cells"),
        (TEXT + "1,2,x,a text, with a comma,007", "row 42 has 6 cells"),
        ("x,label\n" + "1,1,a\n2,2,b\n" * 2, "row 1 has 2 cells"),
        ('x,label\n"open,a\nb,a\n"c",b\n', "line 2: a cell opens with a quote"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "unsupported format image/png"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "xls or password-protected"),
        (VARIANTS["xlsx"][:-100], "truncated or encrypted zip archive or xlsx"),
        (VARIANTS["parquet"][:-100], "truncated Parquet"),
        (bytes(range(256)), "unsupported binary format"),
        (b"%PDF-1.4 a,b", "unsupported format application/pdf"),
        (CLEAN.to_html(), "HTML or XML"),
        (encode_zip({"[Content_Types].xml": "", "word/document.xml": ""}), "other than xlsx"),
        (
            encode_zip({"train.csv": TEXT, "test.csv": TEXT}),
            "'test.csv', 'train.csv': give one table",
        ),
        (
            TEXT + "legs,body_mass,home_town,remark,label\n" + BODY,
            "row 42 repeats the header in another",
        ),
        ('{"x": 1}\n{"x": }', "not valid JSON Lines.*line 2"),
        ("@relation r\n@attribute x {a}\n@data\nb", "not valid ARFF.*b not found"),
        ("1 2:1 1:1\n", "not valid single-label LIBSVM"),
        ("1 999999999:1\n", "999,999,999 columns"),
        (encode_zip({"member": bytes(60_000_000)}), "bomb"),
        ("x," * 100_000 + "label\n", "100,001 columns"),
    ],
    ids=count(),
)
def test_refusals(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_file(content))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(10**9 + 1)
    with pytest.raises(InputError, match="limit of 1,000 MB"):
        read_dataset(tmp_path / "huge.csv")


@pytest.mark.parametrize("variant", ["plain", "title", "xlsx", "parquet", "JSON Lines"])
def test_too_many_cells(write_file, monkeypatch, variant):
    monkeypatch.setattr(raw_table, "MAX_CELL_COUNT", 100)
    with pytest.raises(InputError, match="more than 100 cells"):
        read_dataset(write_file(VARIANTS[variant]))


@pytest.mark.parametrize(
    "variant",
    [
        "plain",
        "decimal commas",
        "utf-16",
        "xlsx",
        "parquet",
        "zip",
        "JSON Lines",
        "R write.table",
        "footer",
        "comments",
    ],
)
@pytest.mark.slow
def test_a_corrupt_file_gives_a_one_line_error_or_complete_rows(write_file, variant):
    content = VARIANTS[variant]
    for copy in generate_corrupt_copies(
        content.encode() if isinstance(content, str) else content, 25
    ):
        try:
            rows = read_dataset(write_file(copy)).train
            assert len(rows.inputs) == len(rows.labels)
        except InputError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize("bad", [{"encoding": "klingon"}, {"separator": "::"}, {"sep": ","}])
def test_bad_options(bad):
    with pytest.raises(ValidationError):
        FileOptions(**bad)

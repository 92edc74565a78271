import numpy as np
import pandas as pd
import pytest

from scratchlab.datasets.inference_input import conform_inputs, read_new_rows
from scratchlab.datasets.options import FileOptions
from scratchlab.errors import InputError
from tests.datasets.tables import CLEAN, INPUTS, KINDS, read_dataset, read_inputs, to_csv


def conform_frame(frame, columns):
    return conform_inputs(frame, columns, {}, {})


@pytest.mark.parametrize("trained_with_header", [True, False])
@pytest.mark.parametrize("frame", [CLEAN, INPUTS, CLEAN[:1], INPUTS[:1], INPUTS[3:4], INPUTS[7:8]])
@pytest.mark.parametrize("header", [True, False])
def test_new_rows_with_or_without_header_and_labels(write_file, trained_with_header, frame, header):
    data = read_dataset(write_file(to_csv(header=trained_with_header)), -1)
    rows = read_inputs(data, write_file(to_csv(frame, header=header), "new.csv"))
    expected = data.train.inputs.loc[frame.index].reset_index(drop=True)
    pd.testing.assert_frame_equal(rows, expected)


def test_new_rows_are_matched_by_name(write_file):
    data = read_dataset(write_file(to_csv(index=True)))
    rows = read_inputs(
        data, write_file("Remark,extra,HOME TOWN,legs,body_mass\n5,x,Oslo,,1\n", "new.csv")
    )
    assert rows.astype(object).fillna(-1).to_numpy().tolist() == [[1, -1, "Oslo", "5"]]
    with pytest.raises(InputError, match="lacks the column 'legs'"):
        read_inputs(data, write_file(to_csv(INPUTS.drop(columns="legs")), "new.csv"))
    with pytest.raises(InputError, match="2 columns and no header"):
        read_inputs(data, write_file("1,2\n", "new.csv"))


def test_new_rows_keep_the_decimal_mark_of_training(write_file):
    data = read_dataset(write_file("x;label\n" + "1,5;a\n2,5;b\n" * 2))
    assert read_inputs(data, write_file("x;label\n1.234;\n", "new.csv"))["x"].tolist() == [1234]


@pytest.mark.parametrize(
    ("content", "options", "texts"),
    [
        ('text\nhi, you\n"a, ""b"""\n\n""\nlast\n\n', {}, ["hi, you", 'a, "b"', "", "", "last"]),
        ("Title\nid,text\n1,hello\n", {}, ["hello"]),
        ("one, two\nthree\n", {"header": False}, ["one, two", "three"]),
        ("one, two\n", {"header": False, "separator": "tab"}, ["one, two"]),
    ],
)
def test_new_texts_give_a_row_each(write_file, content, options, texts):
    data = read_dataset(write_file("label,text\n" + "a,x\nb,y\n" * 2), columns={"text": "text"})
    assert (
        read_inputs(data, write_file(content, "new.csv"), **options)["text"].fillna("").tolist()
        == texts
    )


def test_a_text_is_not_mistaken_for_a_label_and_a_text(write_file):
    data = read_dataset(write_file("a,x\nb,y\n" * 2), 0, columns={"column_1": "text"})
    with pytest.raises(InputError, match=r"'hello'.*--separator tab"):
        read_inputs(data, write_file("hello, world\n", "new.csv"))


def test_conform_types_a_frame_as_a_file_would_be():
    frame = CLEAN.iloc[::-1, ::-1].rename(columns=str.upper).astype({"LEGS": "str"})
    before = frame.copy()
    pd.testing.assert_frame_equal(conform_frame(frame, KINDS | {"id": "ignored"}), INPUTS[::-1])
    pd.testing.assert_frame_equal(
        conform_frame(frame[:0], KINDS), INPUTS[:0], check_index_type=False
    )
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(InputError, match="lacks the column 'legs'"):
        conform_frame(INPUTS.drop(columns="legs"), KINDS)


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([1.0, np.nan], "categorical", ["1", "-"]),
        ([True, None], "categorical", ["true", "-"]),
        ([1, " a "], "categorical", ["1", "a"]),
        ([None, None], "categorical", ["-", "-"]),
        ([None, np.nan], "text", ["-", "-"]),
        ([1, "2.5", None, "NA"], "numeric", [1, 2.5, "-", "-"]),
        ([None], "numeric", ["-"]),
        ([True, False], "numeric", [1, 0]),
    ],
)
def test_conform_takes_any_type(values, kind, expected):
    column = conform_frame(pd.DataFrame({"x": values}), {"x": kind})["x"]
    assert column.dtype == ("float64" if kind == "numeric" else "str")
    assert column.astype(object).fillna("-").tolist() == expected


def test_id_columns_are_returned_as_written(write_file):
    data = read_dataset(write_file(to_csv(CLEAN.assign(id=range(40), row_id=range(40)))))
    options = FileOptions(path=write_file(to_csv(INPUTS[:2].assign(ID=["007", "1.0"])), "new.csv"))
    _, ids = read_new_rows(options, data.columns, data.file_layout, data.id_columns)
    assert ids.to_dict("list") == {"id": ["007", "1.0"]}


def test_a_format_1_layout_reads_rows_as_its_model_saw_them(write_file):
    columns = {"zone": "categorical", "day": "numeric"}
    file_layout = {"target": "y", "classes": ["a", "b"], "names": ["zone", "day", "y"]}
    file_layout |= {"header": True, "separator": ",", "decimal": "."}
    options = FileOptions(path=write_file("zone,day\nNA,1970-01-03\nrome,\n"))
    inputs, _ = read_new_rows(options, columns, file_layout)
    assert inputs.astype(object).fillna(-1).to_numpy().tolist() == [[-1, 2], ["rome", -1]]


def test_a_short_file_is_decoded_like_the_training_file(write_file):
    content = "city,x,label\n" + "Омск,1,хороший\nТула,2,плохой\n" * 20
    data = read_dataset(write_file(content.encode("cp1251")))
    for encoding in "cp1251", "utf-8":
        path = write_file("city,x\nУфа,1\n".encode(encoding), "new.csv")
        assert read_inputs(data, path)["city"].tolist() == ["Уфа"]


def test_conform_checks_the_pixel_count():
    frame, file_layout = pd.DataFrame(np.arange(12).reshape(2, 6)), {"image_shape": [3, 2]}
    np.testing.assert_array_equal(conform_inputs(frame, {}, file_layout, {}), frame)
    for invalid in frame.assign(label=1), frame.iloc[:, 1:], frame.replace(3, np.nan):
        with pytest.raises(InputError, match="exactly 6"):
            conform_inputs(invalid, {}, file_layout, {})


def test_conform_takes_unnamed_columns_in_training_order():
    pd.testing.assert_frame_equal(conform_frame(INPUTS.set_axis(range(4), axis=1), KINDS), INPUTS)

import pytest

from tests.datasets.tables import read_dataset, read_inputs


def test_aligned_numbers_with_a_tab_before_the_last_column(write_file):
    data = read_dataset(write_file('18.0   8   307.0\t"a b"\n9.0    4    97.5\t"c"\n' * 2), -1)
    assert data.train.inputs.to_numpy().tolist() == [[18, 8, 307], [9, 4, 97.5]] * 2
    assert data.train.labels.tolist() == ["a b", "c"] * 2


@pytest.mark.parametrize("text", ["#tag", "#N/A now", "'tis", '"a\n# Heading\nb"', "Total"])
def test_a_text_is_not_taken_for_a_comment_quote_or_footer(write_file, text):
    content = "text,label\n" + f"{text},a\n" + "'x' y,b\nz,a\n" * 40 + f"{text},b\n"
    texts = read_dataset(write_file(content), columns={"text": "text"}).train.inputs["text"]
    assert texts.tolist() == [text.strip('"'), *["'x' y", "z"] * 40, text.strip('"')]


@pytest.mark.parametrize("name", ["#", "# of rooms"])
def test_a_column_name_can_start_with_a_hash(write_file, name):
    data = read_dataset(write_file(f"{name},x,label\n" + "1,2,a\n3,4,b\n" * 2))
    assert list(data.columns) == [name, "x"]


def test_a_sparse_last_row_is_not_a_footer(write_file):
    data = read_dataset(write_file("town,x,y,label\n" + "Rome,1,2,a\nOslo,3,4,b\n" * 3))
    path = write_file("town,x,y\n" + "Rome,1,2\n" * 6 + "Bern,,\n", "new.csv")
    assert read_inputs(data, path)["town"].tolist() == ["Rome"] * 6 + ["Bern"]


def test_new_rows_need_no_overflow_columns(write_file):
    rows = "".join(f"{'ab'[n % 2]},a message of six words number {n},,\n" for n in range(60))
    data = read_dataset(write_file("label,text,,\n" + rows + "a,one,two,three\n" * 3))
    assert list(data.train.inputs) == ["text"]
    assert read_inputs(data, write_file("text\nhi, you\n", "new.csv"))["text"].tolist() == [
        "hi, you"
    ]


@pytest.mark.parametrize(
    "footer", ["\nExported by Jo,2024,v2", "Source: a survey,,", "Total,9,9", "6 rows."]
)
def test_footers(write_file, footer):
    rows = "1,2,1\n3,4,2\n" * 3 if "Jo" in footer else "a,2,1\nb,4,2\n" * 3
    data = read_dataset(write_file(f"label,x,y\n{rows}{footer}\n"))
    assert data.train.inputs["x"].tolist() == [2, 4] * 3
    assert "below the table" in data.notes[0]


def test_comments_that_have_as_many_cells_as_a_row_or_more(write_file):
    for content in (
        "1 2 a\n# a remark\n3 4 b\n" * 2,
        "#by me,at,home,today\n" + "1,2,a\n3,4,b\n" * 2,
    ):
        assert read_dataset(write_file(content), -1).train.labels.tolist() == ["a", "b"] * 2


def test_texts_that_start_with_the_column_name_are_not_split(write_file):
    data = read_dataset(write_file("text,label\n" + "x,a\ny,b\n" * 2), columns={"text": "text"})
    path = write_file("text me now\ncall me later\n", "new.txt")
    assert read_inputs(data, path, header=False)["text"].tolist() == [
        "text me now",
        "call me later",
    ]


@pytest.mark.parametrize(
    "content", ["# x\n1.5\n", '"x"\n"1" 1.5\n', '"z" "x"\n"1" 0 1.5\n', "x label\n1.5 a\n"]
)
def test_new_rows_of_one_feature_from_numpy_or_r(write_file, content):
    data = read_dataset(write_file("x,label\n" + "1.5,a\n2.5,b\n" * 2))
    assert read_inputs(data, write_file(content, "new.txt"))["x"].tolist() == [1.5]

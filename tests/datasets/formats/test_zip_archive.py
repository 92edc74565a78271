import pytest

from tests.datasets.small_files import encode_zip
from tests.datasets.tables import read_dataset, read_inputs

FILES = {"bon/1.txt": "one", "bon/2.txt": "two", "été/1.txt": "three", "été/2.txt": "four"}


@pytest.mark.parametrize("prefix", ["", "texts/", "home/texts/"])
def test_a_directory_per_class(write_file, prefix):
    files = {prefix + path: text for path, text in FILES.items()} | {"__MACOSX/._1.txt": b"\0\5"}
    test_path = write_file(encode_zip({f"{prefix}bon/{n}": "new" for n in "12"}), "test.zip")
    data = read_dataset(write_file(encode_zip(files)), None, test_path=test_path)
    assert data.train.inputs["text"].tolist() == list(FILES.values())
    assert data.train.labels.tolist() == ["bon", "bon", "été", "été"]
    assert data.train.source_rows.tolist() == list(FILES)
    assert data.test.labels.tolist() == ["bon", "bon"]
    assert read_inputs(data, test_path)["text"].tolist() == ["new", "new"]


def test_names_in_utf_8_without_the_flag_that_says_so(write_file):
    content = encode_zip({path.replace("été", "XXXXX"): text for path, text in FILES.items()})
    data = read_dataset(write_file(content.replace(b"XXXXX", "été".encode())), None)
    assert set(data.train.labels) == {"bon", "été"}

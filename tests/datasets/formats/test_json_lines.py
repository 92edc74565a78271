from tests.datasets.tables import read_dataset

CONTENT = r"""{"x": 1, "user": {"town": "Rome"}, "tags": [1], "label": 1}
{"label": 2, "x": "2.5", "late": true}

{"x": null, "user": {"town": "\ud83d"}, "label": 1, "late": false}
{"x": 4, "label": 2}
"""


def test_records_with_different_keys_and_types(write_file):
    data = read_dataset(write_file(CONTENT))
    assert data.columns["tags"] == "ignored"
    assert data.train.inputs.astype(object).fillna(0).to_dict("list") == {
        "x": [1, 2.5, 0, 4],
        "user.town": ["Rome", 0, 0, 0],
        "late": [0, "true", "false", 0],
    }
    assert data.train.labels.tolist() == ["1", "2", "1", "2"]

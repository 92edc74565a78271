import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from scratchlab.errors import InputError
from tests.datasets.tables import read_dataset


@pytest.mark.parametrize("store_schema", [True, False])
def test_a_dictionary_counts_at_its_expanded_size(tmp_path, store_schema):
    texts = pa.DictionaryArray.from_arrays(np.zeros(130_000, np.int32), ["x" * 10_000])
    table = pa.table({"text": texts, "label": np.arange(130_000) % 2})
    parquet.write_table(table, tmp_path / "data", store_schema=store_schema)
    with pytest.raises(InputError, match="bomb"):
        read_dataset(tmp_path / "data")


def test_a_zoned_timestamp_is_read_as_local_time(write_file):
    times = pd.date_range("2024-03-31", periods=4, freq="h", tz="Europe/Rome")
    frame = pd.DataFrame({"time": times, "label": ["a", "b"] * 2})
    inputs = read_dataset(write_file(frame.to_parquet())).train.inputs
    assert inputs["time"].dt.hour.tolist() == [0, 1, 3, 4]

"""Lossless compact storage of an array with few distinct values, such as scaled pixels."""

from typing import Any

import numpy as np
lazy import pandas as pd

from scratchlab.runtime.arrays import FloatArray

SAMPLE_SIZE = 1 << 14


def compress_array(array: FloatArray) -> dict[str, Any] | FloatArray:
    """Return a table of values with an index per entry, or else `array` itself."""
    values = array.ravel()
    if len(values) < SAMPLE_SIZE or len(pd.unique(values[:SAMPLE_SIZE])) > SAMPLE_SIZE // 2:
        return array
    codes, table = pd.factorize(values, size_hint=1024)
    if len(table) > len(values) // 4:
        return array
    codes = codes.astype(np.min_scalar_type(len(table) - 1))
    return {"table": table, "codes": codes.reshape(array.shape)}


def decompress_array(stored: Any) -> Any:
    """Invert `compress_array`."""
    return stored["table"][stored["codes"]] if isinstance(stored, dict) else stored

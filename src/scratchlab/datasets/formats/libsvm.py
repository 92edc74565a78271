"""LIBSVM and svmlight: a label, then `index:value` pairs. The rows stay sparse."""

import io
import re
from itertools import islice

import numpy as np
from scipy.sparse import csr_array
lazy from sklearn.datasets import load_svmlight_file

from scratchlab.datasets.dataset import Rows, to_labels
from scratchlab.datasets.raw_table import check_shape
from scratchlab.errors import InputError

_PAIR = r"(?:\d+|qid):[-+.\w]+"
_ROW = re.compile(rf"(?:[-+]?[\d.]+(?:,\d+)*|{_PAIR})(?:[ \t]+{_PAIR})*+")


def is_libsvm(text: str) -> bool:
    lines = (line[0].partition("#")[0].strip() for line in re.finditer(r"[^\r\n]+", text))
    sample = list(islice(filter(None, lines), 20))
    return ":" in "".join(sample) and all(map(_ROW.fullmatch, sample))


def read_libsvm(text: str, source: str) -> Rows:
    """Return rows whose column j holds index j. A row with no label gets an empty one."""
    text = re.sub(r"(?m)^(?=[ \t]*\d+:)", "nan ", re.sub(r"\r\n?", "\n", text))
    try:
        matrix, labels = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{source} is not valid single-label LIBSVM ({error}).") from None
    check_shape(source, 1, matrix.shape[1] - 1)
    if not np.isfinite(matrix.data).all():
        raise InputError(f"{source} holds NaN or infinite values: replace them with numbers.")
    names = ["" if np.isnan(label) else repr(label).removesuffix(".0") for label in labels.tolist()]
    return Rows(csr_array(matrix), to_labels(names))

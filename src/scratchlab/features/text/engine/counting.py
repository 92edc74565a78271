"""Counting terms, and arranging the counts as rows of a sparse matrix.

Each batch of documents is counted against a small vocabulary of its own, on any thread. Only
the batch's distinct terms are then looked up in the full vocabulary.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import batched
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config

from scratchlab.features.text.engine.analyzer import Analyzer, Batch
from scratchlab.features.text.engine.vocabulary import UNKNOWN, Int32Array, Vocabulary
from scratchlab.runtime.arrays import IndexArray
from scratchlab.runtime.jit import jit
from scratchlab.runtime.threads import parallel_map

MAX_PENDING_BATCH_COUNT = 16

# The arrays of a `Postings` or `CountRows`. Numba dispatches on a plain tuple faster.
type Arrays = tuple[Int32Array, Int32Array, Int32Array]


class CountRows(NamedTuple):
    """Each document's number of entries, and the entries of all documents in order."""

    sizes: Int32Array
    columns: Int32Array
    counts: Int32Array


class Postings(NamedTuple):
    """Entries `offsets[t]` up to `offsets[t + 1]` are term t's documents and counts in a batch."""

    offsets: Int32Array
    documents: Int32Array
    counts: Int32Array
    document_count: int

    def convert_to_rows(self, term_columns: Int32Array) -> CountRows:
        sizes = np.zeros(self.document_count, np.int32)
        columns, counts = np.empty_like(self.counts), np.empty_like(self.counts)
        size = _transpose(
            self[:3],
            term_columns,
            term_columns.argsort(),
            (sizes, columns, counts),
            np.empty_like(sizes),
        )
        return CountRows(sizes, columns[:size], counts[:size])


class InvertedIndex:
    """Every term of some documents, with its postings in each batch."""

    def __init__(self, documents: Iterable[Any], analyzer: Analyzer, n_jobs: int | None) -> None:
        # The ids depend on thread scheduling, but no result depends on the ids.
        self.vocabulary, self.n_jobs, lock = Vocabulary(), n_jobs, Lock()

        def add_batch(vocabulary: Vocabulary, postings: Postings) -> tuple[Postings, Int32Array]:
            with lock:
                return postings, self.vocabulary.add(vocabulary.terms)

        self.batches = dict(enumerate(_map_batches(add_batch, documents, analyzer, n_jobs)))
        self.document_count = sum(postings.document_count for postings, _ in self.batches.values())

    def compute_frequencies(self, binary: bool) -> IndexArray:
        """Return each term's total count or, if `binary`, the number of documents that have it."""
        totals = np.zeros(len(self.vocabulary), np.int64)
        for (offsets, _, counts, _), term_ids in self.batches.values():
            if binary:
                totals[term_ids] += offsets[1:] - offsets[:-1]
            else:
                totals[term_ids] += np.add.reduceat(counts, offsets[:-1], dtype=np.int64)
        return totals

    def convert_to_rows(self, term_ids: IndexArray) -> list[CountRows]:
        """Return the counts, with a column for each of `term_ids`. This empties the index."""
        term_columns = np.full(len(self.vocabulary), UNKNOWN, np.int32)
        term_columns[term_ids] = np.arange(len(term_ids))

        def convert_batch(batch_index: int) -> CountRows:
            postings, batch_term_ids = self.batches.pop(batch_index)
            return postings.convert_to_rows(term_columns[batch_term_ids])

        return parallel_map(convert_batch, list(self.batches), self.n_jobs)


def count_terms(
    documents: Iterable[Any], analyzer: Analyzer, vocabulary: Vocabulary, n_jobs: int | None
) -> list[CountRows]:
    """Return the counts, with a column for each term of `vocabulary`."""

    def convert_batch(batch_vocabulary: Vocabulary, postings: Postings) -> CountRows:
        return postings.convert_to_rows(vocabulary.find(batch_vocabulary.terms))

    return _map_batches(convert_batch, documents, analyzer, n_jobs)


def _map_batches[Result](
    function: Callable[[Vocabulary, Postings], Result],
    documents: Iterable[Any],
    analyzer: Analyzer,
    n_jobs: int | None,
) -> list[Result]:
    """Apply `function` to each batch's vocabulary and postings. `documents` is read as a stream."""

    def count_batch(batch: Batch) -> Result:
        terms, document_offsets, _ = analyzer.find_terms(batch)
        vocabulary = Vocabulary()
        term_ids = vocabulary.add(terms)
        del terms  # the spans are four times as large as the ids
        offsets, document_count = np.zeros(len(vocabulary) + 1, np.int32), len(document_offsets) - 1
        rows, counts = np.empty_like(term_ids), np.empty_like(term_ids)
        size = _invert(term_ids, document_offsets, np.empty_like(offsets), (offsets, rows, counts))
        rows, counts = rows[:size].copy(), counts[:size].copy()
        return function(vocabulary, Postings(offsets, rows, counts, document_count))

    groups = batched(analyzer.iterate_batches(documents), MAX_PENDING_BATCH_COUNT, strict=False)
    return [result for group in groups for result in parallel_map(count_batch, group, n_jobs)]


def stack_rows(batches: Sequence[CountRows], width: int, dtype: np.dtype[Any], binary: bool) -> Any:
    """Return a `csr_matrix`, or a `csr_array` if scikit-learn's `sparse_interface` selects it."""
    sizes, columns, counts = zip(*batches, strict=True)
    indices, row_sizes = _concatenate(columns), _concatenate(sizes)
    template = _build_empty_matrix(get_config()["sparse_interface"], len(row_sizes), width)
    matrix = object.__new__(type(template))
    vars(matrix).update(vars(template))
    if binary:
        matrix.data = np.ones(len(indices), dtype)
    else:
        if dtype.kind in "iu" and dtype.itemsize < 4:
            max_count = max(batch.max(initial=0) for batch in counts)
            if max_count > np.iinfo(dtype).max:
                raise ValueError(f"A count of {max_count} does not fit in dtype={dtype}.")
        matrix.data = np.concatenate(counts, dtype=dtype, casting="unsafe")
    index_dtype = np.int32 if len(indices) < 2**31 else np.int64
    matrix.indices = indices.astype(index_dtype, copy=False)
    matrix.indptr = np.zeros(len(row_sizes) + 1, index_dtype)
    np.add.accumulate(row_sizes, dtype=index_dtype, out=matrix.indptr[1:])
    return matrix


def _concatenate(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


@lru_cache(maxsize=4)
def _build_empty_matrix(interface: str, *shape: int) -> Any:
    """Return a template to copy: SciPy's constructor is slower than counting a short document."""
    return (sparse.csr_array if interface == "sparray" else sparse.csr_matrix)(shape)


@jit(_nrt=False, no_cfunc_wrapper=True)
def _invert(
    term_ids: Int32Array, document_offsets: IndexArray, last_seen: Int32Array, output: Arrays
) -> int:
    """Size each term's postings, then fill them. `last_seen` is its last document, then entry."""
    (offsets, documents, counts), document_count = output, len(document_offsets) - 1
    for term in range(len(last_seen)):
        last_seen[term] = -1
    for document in range(document_count):
        for token in range(document_offsets[document], document_offsets[document + 1]):
            term = term_ids[token]
            offsets[term + 1] += last_seen[term] != document
            last_seen[term] = document
    for term in range(len(offsets) - 1):
        offsets[term + 1] += offsets[term]
        last_seen[term] = offsets[term]
        documents[offsets[term]] = -1
    for document in range(document_count):
        for token in range(document_offsets[document], document_offsets[document + 1]):
            term = term_ids[token]
            entry = last_seen[term]
            if documents[entry] == document:
                counts[entry] += 1
            else:
                entry += documents[entry] >= 0
                last_seen[term], documents[entry], counts[entry] = entry, document, 1
    return offsets[-1]


@jit(_nrt=False, no_cfunc_wrapper=True)
def _transpose(
    postings: Arrays,
    term_columns: Int32Array,
    term_order: IndexArray,
    output: Arrays,
    next_positions: Int32Array,
) -> int:
    """Fill `output`. Terms are visited in column order, so every row's columns are sorted."""
    (offsets, documents, counts), (sizes, row_columns, row_counts) = postings, output
    for term in range(len(term_columns)):
        if term_columns[term] != UNKNOWN:
            for entry in range(offsets[term], offsets[term + 1]):
                sizes[documents[entry]] += 1
    entry_count = 0
    for document in range(len(sizes)):
        next_positions[document] = entry_count
        entry_count += sizes[document]
    for term in term_order:
        if term_columns[term] != UNKNOWN:
            for entry in range(offsets[term], offsets[term + 1]):
                position = next_positions[documents[entry]]
                row_columns[position], row_counts[position] = term_columns[term], counts[entry]
                next_positions[documents[entry]] = position + 1
    return entry_count

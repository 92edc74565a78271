"""Processor instructions that Numba does not emit by itself.

Each function's Python body defines it, and runs under `NUMBA_DISABLE_JIT=1`. Compiled callers get
the LLVM instructions of its emitter instead. An index counts elements of a C-ordered array, and
must not be negative.
"""

import os
import struct
import threading
import time
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin
from numpy.typing import NDArray

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_atomic_lock = threading.Lock()


def _compile_as(result_type: Any, emit: Callable[..., Any]) -> Any:
    """Return a decorator that makes Numba call `emit(builder, *values)` for the function.

    An array and the index after it become one pointer, and other integers become int64.
    """

    class Template(AbstractTemplate):
        key: Any

        def generic(self, argument_types: Any, _keywords: Any) -> Any:
            return result_type(
                *(types.int64 if isinstance(t, types.Integer) else t for t in argument_types)
            )

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, pending = [], iter(zip(signature.args, arguments, strict=True))
        for value_type, value in pending:
            if isinstance(value_type, types.Array):
                array = context.make_array(value_type)(context, builder, value)
                value = builder.gep(array.data, [next(pending)[1]], inbounds=True)
            values.append(value)
        result = emit(builder, *values)
        return context.get_dummy_value() if result_type is types.void else result

    def register(function: Any) -> Any:
        Template.key = function
        infer_global(function, types.Function(Template))
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


def _call_function(builder: Any, name: str, result_type: Any, *values: Any) -> Any:
    function_type = ir.FunctionType(result_type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), values)


def _emit_add_pair(builder: Any, pointer: Any, first: Any, second: Any) -> None:
    pair = ir.Constant(ir.VectorType(_INT64, 2), ir.Undefined)
    pair = builder.insert_element(builder.insert_element(pair, first, _INT32(0)), second, _INT32(1))
    pointer = builder.bitcast(pointer, pair.type.as_pointer())
    builder.store(builder.add(builder.load(pointer, align=8), pair), pointer, align=8)


@_compile_as(types.void, _emit_add_pair)
def add_pair(array: NDArray[Any], index: int, first: int, second: int) -> None:
    """Add two integers to the int64 `array[index]` and `array[index + 1]` in one instruction."""
    array[index] += first
    array[index + 1] += second


RANK_LANE_COUNT = 16


def _emit_count_greater(builder: Any, pointer: Any, count: Any, source: Any, target: Any) -> None:
    vector = ir.VectorType(_INT32, RANK_LANE_COUNT)
    source, target = (
        builder.bitcast(builder.gep(pointer, [offset]), vector.as_pointer())
        for offset in (source, target)
    )
    pivots, zeros = builder.load(source, align=4), ir.Constant(vector, None)
    totals = cgutils.alloca_once_value(builder, zeros)
    with cgutils.for_range(builder, count) as loop:
        value = builder.load(builder.gep(pointer, [loop.index]))
        first_lane = builder.insert_element(zeros, value, _INT32(0))
        values = builder.shuffle_vector(first_lane, zeros, zeros)
        is_greater = builder.zext(builder.icmp_signed(">", values, pivots), vector)
        builder.store(builder.add(builder.load(totals), is_greater), totals)
    builder.store(builder.load(totals), target, align=4)


@_compile_as(types.void, _emit_count_greater)
def count_greater(array: NDArray[Any], index: int, count: int, source: int, target: int) -> None:
    """Count how many of the first `count` int32 values exceed each of RANK_LANE_COUNT pivots.

    The pivots start at `source` and the results at `target`. All are relative to `array[index]`.
    """
    values = array[index:]
    pivots = values[source : source + RANK_LANE_COUNT]
    values[target : target + RANK_LANE_COUNT] = (values[:count, None] > pivots).sum(axis=0)


def _emit_copy(builder: Any, target: Any, source: Any) -> None:
    pointer_type = ir.VectorType(_INT32, 8).as_pointer()
    words = builder.load(builder.bitcast(source, pointer_type), align=4)
    builder.store(words, builder.bitcast(target, pointer_type), align=4)


@_compile_as(types.void, _emit_copy)
def copy_eight_words(target: NDArray[Any], index: int, source: NDArray[Any], start: int) -> None:
    """Copy eight uint32 values from `source[start:]` to `target[index:]` in one instruction."""
    target[index : index + 8] = source[start : start + 8]


def _emit_select(builder: Any, *values: Any) -> Any:
    selection = builder.select(*values)
    selection.set_metadata("unpredictable", builder.module.add_metadata([]))
    return selection


@_compile_as(types.int64, _emit_select)
def select_without_branch(condition: bool, if_true: int, if_false: int) -> int:
    """Return one of two integers. LLVM would turn a conditional expression into a branch."""
    return if_true if condition else if_false


@_compile_as(types.int64, lambda builder, value: builder.cttz(value, cgutils.true_bit))
def count_trailing_zeros(value: int) -> int:
    """Return the index of the lowest set bit of `value`, which must not be 0."""
    return int(value & -value).bit_length() - 1


@_compile_as(types.int64, lambda builder, value: builder.bitcast(value, _INT64))
def view_as_integer(value: float) -> int:
    """Return the bits of a float64 as an int64. Numba's own `view` is slower to compile."""
    return struct.unpack("q", struct.pack("d", value))[0]


@_compile_as(types.float64, lambda builder, bits: builder.bitcast(bits, ir.DoubleType()))
def view_as_float(bits: int) -> float:
    """Return the float64 with the bits of an int64."""
    return struct.unpack("d", struct.pack("q", bits))[0]


def _emit_prefetch(builder: Any, pointer: Any) -> None:
    address = builder.bitcast(pointer, cgutils.voidptr_t)
    options = _INT32(0), _INT32(3), _INT32(1)  # for reading, into every cache level, as data
    _call_function(builder, "llvm.prefetch.p0", ir.VoidType(), address, *options)


@_compile_as(types.void, _emit_prefetch)
def prefetch(array: NDArray[Any], index: int) -> None:
    """Start to load `array.flat[index]` into the cache. This changes no result."""


def _emit_maximum(builder: Any, first: Any, second: Any) -> Any:
    maximum = _call_function(builder, "llvm.maxnum.f64", first.type, first, second)
    maximum.fastmath.add("nnan")
    maximum.fastmath.add("nsz")
    return maximum


@_compile_as(types.float64, _emit_maximum)
def select_maximum(first: float, second: float) -> float:
    """Return the larger of two float64 values that are not NaN. A loop over it is vectorised."""
    return max(first, second)


@_compile_as(types.int64, lambda builder, pointer: builder.load_atomic(pointer, "acquire", 8))
def load_atomically(array: NDArray[Any], index: int) -> int:
    """Return the int64 `array[index]`, and see all that was written before its last update."""
    return int(array[index])


@_compile_as(types.int64, lambda builder, *values: builder.atomic_rmw("add", *values, "acq_rel"))
def add_atomically(array: NDArray[Any], index: int, amount: int) -> int:
    """Add `amount` to the int64 `array[index]`, and return its previous value."""
    with _atomic_lock:
        array[index] += amount
        return int(array[index]) - amount


def _emit_replace(builder: Any, *values: Any) -> Any:
    return builder.extract_value(builder.cmpxchg(*values, "acq_rel", "acquire"), 1)


@_compile_as(types.boolean, _emit_replace)
def replace_atomically(array: NDArray[Any], index: int, expected: int, value: int) -> bool:
    """Set the int64 `array[index]` to `value` if it equals `expected`. Return whether it did."""
    with _atomic_lock:
        if is_expected := bool(array[index] == expected):
            array[index] = value
        return is_expected


def _emit_yield(builder: Any) -> None:
    _call_function(builder, "SwitchToThread" if os.name == "nt" else "sched_yield", _INT32)


@_compile_as(types.void, _emit_yield)
def yield_processor() -> None:
    """Let another thread run on this core, if one is waiting."""
    time.sleep(0)

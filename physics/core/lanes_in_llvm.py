"""Implements the operations of `lanes` for Numba, as LLVM's portable vector instructions."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from . import lanes

INDEX, FLOAT_BYTES = ir.IntType(32), 4
IN_LLVM = ir.VectorType(ir.FloatType(), lanes.LANES)
ARITHMETIC = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}


class Vector(types.Type):  # type: ignore[misc]
    """Numba's type for lanes."""


VECTOR = Vector("lanes")
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, IN_LLVM))


def _define(function: Any, typer: Any, build: Callable[..., Any], *kinds: Any) -> None:
    """`typer` gives the result's type, or None if it is not ours. `kinds` are arguments' types."""
    type_callable(function)(lambda context: typer)
    lower_builtin(function, *kinds)(build)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


def _loaded(values: Any, at: Any) -> Vector | None:
    return VECTOR if (values.dtype, values.ndim, values.layout) == (types.float32, 1, "C") else None


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = builder.bitcast(_address(context, builder, signature, arguments), IN_LLVM.as_pointer())
    return builder.load(first, align=FLOAT_BYTES, typ=IN_LLVM)


def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = builder.bitcast(_address(context, builder, signature, arguments), IN_LLVM.as_pointer())
    builder.store(arguments[2], first, align=FLOAT_BYTES)
    return context.get_dummy_value()


def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    place = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INDEX, INDEX, INDEX])
    prefetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    builder.call(prefetch, [place, INDEX(0), INDEX(3), INDEX(1)])  # to read, keep close, as data
    return context.get_dummy_value()


def _repeat(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    empty = ir.Constant(IN_LLVM, ir.Undefined)
    single = context.cast(builder, arguments[0], signature.args[0], types.float32)
    first = builder.insert_element(empty, single, INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(INDEX, lanes.LANES)(None))


def _combined(left: Any, right: Any) -> Vector | None:
    return VECTOR if left == right == VECTOR else None


def _combine(instruction: str, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return getattr(builder, instruction)(*arguments)


def _define_all() -> None:
    place = types.Array, types.Integer
    _define(lanes.load, _loaded, _load, *place)
    _define(lanes.store, lambda values, at, given: types.none, _store, *place, Vector)
    _define(lanes.prefetch, lambda values, at: types.none, _prefetch, *place)
    _define(lanes.repeated, lambda value: VECTOR, _repeat, types.Number)
    for function, instruction in ARITHMETIC.items():
        _define(function, _combined, partial(_combine, instruction), Vector, Vector)


_define_all()

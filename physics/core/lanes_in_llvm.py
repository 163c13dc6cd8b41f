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
ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}


class Vector(types.Type):  # type: ignore[misc]
    """Numba's type for `width` lanes of float32, or of booleans."""

    def __init__(self, width: int, of_flags: bool = False) -> None:
        self.width, self.of_flags = width, of_flags
        super().__init__(f"{'flags' if of_flags else 'lanes'}{width}")


def _in_llvm(kind: Vector) -> Any:
    return ir.VectorType(ir.IntType(1) if kind.of_flags else ir.FloatType(), kind.width)


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _in_llvm(kind)))


def _define(function: Any, typer: Any, build: Callable[..., Any], *forms: tuple[Any, ...]) -> None:
    """`typer` gives the result's type, or None if it is not ours. `forms` are arguments' types."""
    type_callable(function)(lambda context: typer)
    for form in forms:
        lower_builtin(function, *form)(build)


def _repeated(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(_in_llvm(Vector(width)), ir.Undefined)
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(empty, single, INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(INDEX, width), None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


def _is_flat(values: Any) -> bool:
    return isinstance(values, types.Array) and (values.ndim, values.layout) == (1, "C")


def _of_width(width: Any) -> Vector | None:
    return Vector(width.literal_value) if isinstance(width, types.IntegerLiteral) else None


def _loaded(values: Any, at: Any, width: Any) -> Vector | None:
    return _of_width(width) if _is_flat(values) and values.dtype == types.float32 else None


def _looked_up(values: Any, places: Any, at: Any, width: Any) -> Vector | None:
    is_indices = _is_flat(places) and places.dtype == types.int32
    return _loaded(values, at, width) if is_indices else None


def _gather(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    values, places = (
        context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in (0, 1)
    )
    first = builder.gep(
        places, [context.cast(builder, arguments[2], signature.args[2], types.intp)]
    )
    vector = ir.Constant(_in_llvm(signature.return_type), ir.Undefined)
    for lane in map(INDEX, range(signature.return_type.width)):
        place = builder.load(builder.gep(first, [lane]))
        vector = builder.insert_element(vector, builder.load(builder.gep(values, [place])), lane)
    return vector


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, first = _in_llvm(signature.return_type), _address(context, builder, signature, arguments)
    return builder.load(builder.bitcast(first, kind.as_pointer()), align=FLOAT_BYTES, typ=kind)


def _every_third(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    width = signature.return_type.width
    whole = _load(context, builder, signature.replace(return_type=Vector(3 * width)), arguments)
    return builder.shuffle_vector(
        whole, whole, ir.VectorType(INDEX, width)([*range(0, 3 * width, 3)])
    )


def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector, first = arguments[2], _address(context, builder, signature, arguments)
    builder.store(vector, builder.bitcast(first, vector.type.as_pointer()), align=FLOAT_BYTES)
    return context.get_dummy_value()


def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    place = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INDEX, INDEX, INDEX])
    prefetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    builder.call(prefetch, [place, INDEX(0), INDEX(3), INDEX(1)])  # to read, keep close, as data
    return context.get_dummy_value()


def _pick(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    # The weakest atomic load is an ordinary instruction, which the vectoriser leaves alone.
    size = signature.return_type.bitwidth // 8
    return builder.load_atomic(_address(context, builder, signature, arguments), "unordered", size)


def _repeat(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _repeated(context, builder, arguments[0], signature.args[0], signature.return_type.width)


def _numbers(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.return_type
    return ir.Constant(_in_llvm(kind), [float(i) for i in range(kind.width)])


def _each(name: str, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = arguments[0].type
    shape, name = ir.FunctionType(kind, [kind]), f"llvm.{name}.v{kind.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)


def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = arguments[0]
    while half := vector.type.count // 2:
        low, high = (
            builder.shuffle_vector(vector, vector, ir.VectorType(INDEX, half)(list(places)))
            for places in (range(half), range(half, 2 * half))
        )
        vector = builder.fadd(low, high)
    return builder.extract_element(vector, INDEX(0))


def _choose(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(*arguments)


def _define_operator(name: str, emit: Callable[..., Any], gives_flags: bool) -> None:
    def typer(left: Any, right: Any) -> Vector | None:
        widths = {kind.width for kind in (left, right) if isinstance(kind, Vector)}
        return Vector(widths.pop(), gives_flags) if len(widths) == 1 else None

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        width, given = signature.return_type.width, zip(arguments, signature.args, strict=True)
        return emit(builder, *(_repeated(context, builder, *each, width) for each in given))

    forms = (Vector, Vector), (Vector, types.Number), (types.Number, Vector)
    for function in {getattr(operator, name), getattr(operator, f"i{name}", None)} - {None}:
        _define(function, typer, build, *forms)


def _compare(symbol: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.fcmp_ordered(symbol, left, right)


def _alike(values: Any) -> Vector | None:
    return values if isinstance(values, Vector) else None


def _define_all() -> None:
    place = types.Array, types.Integer
    _define(lanes.load, _loaded, _load, (*place, types.Integer))
    _define(lanes.every_third, _loaded, _every_third, (*place, types.Integer))
    _define(lanes.gathered, _looked_up, _gather, (types.Array, *place, types.Integer))
    _define(lanes.store, lambda values, at, given: types.none, _store, (*place, Vector))
    _define(lanes.prefetch, lambda values, at: types.none, _prefetch, place)
    _define(lanes.pick, lambda values, at: values.dtype if _is_flat(values) else None, _pick, place)
    sized = types.Number, types.Integer
    _define(lanes.repeated, lambda value, width: _of_width(width), _repeat, sized)
    _define(lanes.lane_numbers, _of_width, _numbers, (types.Integer,))
    _define(lanes.choose, lambda holds, chosen, other: chosen, _choose, (Vector,) * 3)
    _define(lanes.total, lambda values: types.float32, _total, (Vector,))
    _define(lanes.root, _alike, partial(_each, "sqrt"), (Vector,))
    _define(abs, _alike, partial(_each, "fabs"), (Vector,))
    _define_operator("and_", ir.IRBuilder.and_, gives_flags=True)
    for name, instruction in ARITHMETIC.items():
        _define_operator(name, getattr(ir.IRBuilder, instruction), gives_flags=False)
    for name, symbol in COMPARISONS.items():
        _define_operator(name, partial(_compare, symbol), gives_flags=True)


_define_all()

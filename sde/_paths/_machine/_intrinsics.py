"""Processor operations that Numba does not expose: bit casts, fused multiply-add and fixed-width vector loops."""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..._compiled import compiled

WIDTH = 8  # Rows given to `dot` and `add_multiple` are padded to a multiple of this.
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INT = ir.IntType(32)

# With error_model="numpy" a division has no zero check, which would stop the loop around it from vectorising.
inlined = compiled(forceinline=True, error_model="numpy")


@intrinsic
def bits_of(_: Any, value: Any) -> Any:
    return types.int64(types.float64), lambda context, builder, _, args: builder.bitcast(args[0], ir.IntType(64))


@intrinsic
def float_of(_: Any, bits: Any) -> Any:
    return types.float64(bits), lambda context, builder, _, args: builder.bitcast(args[0], ir.DoubleType())


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with one rounding."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda context, builder, _, args: builder.fma(*args)


@intrinsic
def polynomial(_: Any, coefficients: Any, x: Any) -> Any:
    """Horner's rule on a tuple, highest power first, written out in full: a loop over it would not vectorise."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        terms = cgutils.unpack_tuple(builder, args[0])
        return functools.reduce(lambda total, term: builder.fma(total, args[1], term), terms)

    return types.float64(coefficients, types.float64), generate


@intrinsic
def address(_: Any, array: Any, offset: Any) -> Any:
    """A pointer into a contiguous array. Unlike a slice it is not reference counted, so it costs nothing."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])

    return types.CPointer(array.dtype)(array, types.int64), generate


def _vector_at(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(pointer, _VECTOR.as_pointer()), [index])


def _vector_fma(builder: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.fma.v{WIDTH}f64"), operands)


def _not_unrolled(builder: Any) -> None:
    """Mark the loop just closed. Rows are a few vectors long, where an unrolled loop is all overhead."""
    hint = builder.module.add_metadata([ir.MetaDataString(builder.module, "llvm.loop.unroll.disable")])
    loop = ir.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    loop.operands = (loop, hint)
    builder.function.blocks[-2].terminator.set_metadata("llvm.loop", loop)


@intrinsic
def dot(_: Any, left: Any, right: Any, vectors: Any) -> Any:
    """The inner product of `vectors * WIDTH` numbers, summed in the same order on every processor."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        total = cgutils.alloca_once_value(builder, _VECTOR([0.0] * WIDTH))
        with cgutils.for_range(builder, args[2]) as loop:
            pair = [builder.load(_vector_at(builder, side, loop.index), align=8) for side in args[:2]]
            builder.store(_vector_fma(builder, *pair, builder.load(total)), total)
        _not_unrolled(builder)
        folded = builder.load(total)
        for shift in (4, 2, 1):
            partner = ir.VectorType(_INT, WIDTH)([lane ^ shift for lane in range(WIDTH)])
            folded = builder.fadd(folded, builder.shuffle_vector(folded, folded, partner))
        return builder.extract_element(folded, _INT(0))

    return types.float64(left, right, types.int64), generate


@intrinsic
def add_multiple(_: Any, target: Any, factor: Any, source: Any, vectors: Any) -> Any:
    """target += factor * source, over `vectors * WIDTH` numbers."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        first = builder.insert_element(_VECTOR(None), args[1], _INT(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)(None))
        with cgutils.for_range(builder, args[3]) as loop:
            place = _vector_at(builder, args[0], loop.index)
            added = builder.load(_vector_at(builder, args[2], loop.index), align=8)
            builder.store(_vector_fma(builder, spread, added, builder.load(place, align=8)), place, align=8)
        _not_unrolled(builder)

    return types.void(target, types.float64, source, types.int64), generate

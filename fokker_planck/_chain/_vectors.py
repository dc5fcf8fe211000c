"""Two operations on eight doubles at once. Numba leaves such short loops scalar, so they are spelled out for LLVM."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_FUSED = ("contract",)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


def _broadcast(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


@intrinsic
def evaluate_polynomials(typing: Any, out: Any, at: Any, table: Any, x: Any) -> Any:
    """out.flat[at:at + 8] = the sum over k < 8 of table[k] * x**k."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        x = _broadcast(builder, arguments[3])
        total = _VECTOR(None)
        for power in reversed(range(WIDTH)):
            row = _address(context, builder, signature.args[2], arguments[2], ir.IntType(64)(WIDTH * power))
            total = builder.fadd(builder.fmul(total, x, flags=_FUSED), builder.load(row, align=8), flags=_FUSED)
        builder.store(total, _address(context, builder, signature.args[0], *arguments[:2]), align=8)

    return types.void(out, types.int64, table, types.float64), generate


@intrinsic
def add_scaled(typing: Any, out: Any, at: Any, source: Any, start: Any, scale: Any) -> Any:
    """out.flat[at:at + 8] += scale * source.flat[start:start + 8]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = _address(context, builder, signature.args[0], *arguments[:2])
        vector = builder.load(_address(context, builder, signature.args[2], *arguments[2:4]), align=8)
        scaled = builder.fmul(vector, _broadcast(builder, arguments[4]), flags=_FUSED)
        builder.store(builder.fadd(builder.load(target, align=8), scaled, flags=_FUSED), target, align=8)

    return types.void(out, types.int64, source, types.int64, types.float64), generate

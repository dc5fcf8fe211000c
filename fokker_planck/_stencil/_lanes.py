"""A central stencil on eight nodes at a time, written for LLVM directly.

Left to itself, LLVM loads every neighbour across two cache lines. Along a row they can be shuffled out of three loads.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fokker_planck._axis import Array

LANES = 8
_VECTOR, _PICKS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_FUSED = ("contract",)


def whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned(make: Callable[[int], Array], rows: int, length: int) -> Array:
    """Rows that each begin a cache line, given a `length` in whole lanes."""
    room = make(rows * length + LANES)
    first = -room.ctypes.data // room.itemsize % LANES
    return room[first : first + rows * length].reshape(rows, length)


@intrinsic
def add_stencil(_: Any, out: Any, span: Any, rows: Any, row: Any, halo: Any, stride: Any, even: Any, odd: Any) -> Any:
    """Add to `out.flat[span[0]:span[1]]` the `even` stencil on `rows[0]` and the `odd` one on `rows[row]`.

    `even` has the centre's weight first. The span is in whole lanes, and entry i of `out` lies at i + `halo` in a row,
    which has room for a stencil and for a lane on either side.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target, source = (context.make_array(signature.args[k])(context, builder, args[k]) for k in (0, 2))
        row, halo, stride, index = args[3], args[4], args[5], args[5].type
        spread = builder.gep(source.data, [halo])
        carried = builder.gep(spread, [builder.mul(row, builder.extract_value(source.shape, 1))])
        (centre, *evens), odds = ([_everywhere(builder, w) for w in cgutils.unpack_tuple(builder, a)] for a in args[6:])

        def vector(array: Any, place: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array, [builder.add(place, offset)]), _VECTOR.as_pointer())

        def along_row(array: Any, place: Any, k: int) -> Any:
            whole, rest = divmod(k, LANES)
            pair = (builder.load(vector(array, place, index(LANES * n)), align=8) for n in (whole, whole + 1))
            return builder.shuffle_vector(*pair, _PICKS(list(range(rest, rest + LANES))))

        def across_rows(array: Any, place: Any, k: int) -> Any:
            return builder.load(vector(array, place, builder.mul(stride, index(k))), align=8)

        def plus(total: Any, weight: Any, term: Any) -> Any:
            return builder.fadd(total, builder.fmul(weight, term, flags=_FUSED), flags=_FUSED)

        def sweep(neighbour: Any) -> None:
            with cgutils.for_range_slice(builder, *cgutils.unpack_tuple(builder, args[1]), index(LANES)) as (i, _):
                place = vector(target.data, i, index(0))
                curvature, flow = builder.fmul(centre, neighbour(spread, i, 0)), builder.load(place, align=8)
                for k, (a, b) in enumerate(zip(evens, odds, strict=True), 1):
                    curvature = plus(curvature, a, builder.fadd(neighbour(spread, i, k), neighbour(spread, i, -k)))
                    flow = plus(flow, b, builder.fsub(neighbour(carried, i, k), neighbour(carried, i, -k)))
                builder.store(builder.fadd(curvature, flow), place, align=8)

        with builder.if_else(builder.icmp_signed("==", stride, index(1))) as branches:
            for branch, neighbour in zip(branches, (along_row, across_rows), strict=True):
                with branch:
                    sweep(neighbour)

    return types.void(out, span, rows, types.intp, types.intp, types.intp, even, odd), generate


def _everywhere(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _PICKS(None))

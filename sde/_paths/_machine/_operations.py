"""The machine's instructions. Each acts on whole registers: one number for every path of a block.

An instruction is (operation, out, a, b, c, i, j, k) with three numbers (p, q, r) beside it. `out`, `a`, `b` and `c`
are registers, and i, j, k are integers.

Numba keys the kernel's cache on `_kernel.py` alone: touch that file after changing anything that it imports.
"""

from enum import IntEnum, auto


class Op(IntEnum):
    FILL = 0  # p
    AFFINE = auto()  # p a + r
    COMBINE = auto()  # p a + q b
    MULTIPLY = auto()  # a b
    DIVIDE = auto()  # a / b
    ADD = auto()  # out += p a
    ADD_PRODUCT = auto()  # out += p a b
    SELECT = auto()  # b where a > 0, else c
    MAXIMUM = auto()
    POWER = auto()
    ABS = auto()
    SIGN = auto()
    FLOOR = auto()
    SQRT = auto()
    EXP = auto()
    EXPM1 = auto()
    LOG = auto()
    LOG1P = auto()
    SIN = auto()  # sin(a + i pi/2)
    TANH = auto()
    SIGMOID = auto()
    ATAN = auto()
    ERF = auto()

    UNIFORM = auto()
    NORMAL = auto()
    DISTINCT = auto()  # draw i different integers below p
    PICK = auto()  # the one among them whose number is the loop's count plus i

    SCHEDULED = auto()  # column i of this step's row of the schedule
    COUNT = auto()  # the loop's count
    LOOP = auto()  # marks where a loop starts
    END = auto()  # go back to the instruction j until the loop has run i times

    RECORD = auto()  # the register `count` places after out = a

    ROW = auto()  # data[i + j count]
    GATHER = auto()  # data[i + j a]
    SEARCH = auto()  # how many of the j sorted numbers from data[i] on are at most a

    # An inner product with a data row runs faster along the row than across paths. These keep a copy of the
    # coordinates, and two gradients, path by path. The number q says which gradient.
    PACK = auto()  # copy the coordinates, which are the first i registers
    DOT = auto()  # coordinates from k on, times the j vectors of row a of the matrix at data[i]
    ADD_ROW = auto()  # gradient from k on += p b times the same row
    UNPACK = auto()  # coordinate k of the gradient
    CLEAR = auto()  # gradient = 0

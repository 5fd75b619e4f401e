"""How the compiled loops reach memory, where numba's usual way would take much of their time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

MOST_SCALARS = 38  # Twice the 19 powers that the biweight kernel of order 6 needs.
_AHEAD = 20  # Rows between asking memory for a row and using it.


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.inttoptr(args[0], pointer), flag(0), flag(3), flag(1)])

    return types.void(address), build


def _scalars(_: Any) -> Any:
    """Room on the stack for a few doubles. Unlike an array's, they can stay in registers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, ir.DoubleType(), size=MOST_SCALARS)

    return types.CPointer(types.float64)(), build


scalars: Any = intrinsic(_scalars)


@njit(inline="always")
def item(values: np.ndarray, index: int) -> Any:
    """`values[index]`, less the test of whether the index counts from the end."""
    return values[np.uint64(index)]


@njit(inline="always")
def fetch_ahead(X: np.ndarray, order: np.ndarray, at: int, p: int) -> None:
    """Sorted rows lie scattered in memory, and waiting for each would take most of the time."""
    start = np.int64(X.ctypes.data) + item(order, min(at + _AHEAD, len(order) - 1)) * X.strides[0]
    line, end = start & -64, start + min(8 * p, 1024)
    while line < end:
        _prefetch(line)  # type: ignore[call-arg]
        line += 64

"""Asks the processor for a row ahead of its use, so that several slow reads of memory overlap."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

# For reading, to be kept in every cache, and as data.
_HINTS = [ir.IntType(32)(hint) for hint in (0, 3, 1)]


def prefetch(rows: Any, row: int) -> None:
    """It changes no result, and any number will do for `row`."""


@extending.type_callable(prefetch)  # type: ignore[untyped-decorator]
def _type(_context: Any) -> Any:
    return lambda rows, row: types.void


@extending.lower_builtin(prefetch, types.Array, types.Integer)  # type: ignore[untyped-decorator]
def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    offset = builder.mul(row, builder.extract_value(array.strides, 0))
    address = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [offset])
    kind = ir.FunctionType(ir.VoidType(), [address.type, *(hint.type for hint in _HINTS)])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *_HINTS])
    return context.get_dummy_value()

"""Lets compiled code hold a NamedTuple of arrays by its address.

numba passes a tuple by value. A board's memory is over 200 numbers, which would be unpacked at each call from
Python and copied at each call in compiled code. Compiling all those copies would also slow the first start.
"""

import struct
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba import extending, types
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate

Kind = TypeVar("Kind", bound=type)

_WORD = 8


def by_reference(kind: Kind) -> Kind:
    """For a NamedTuple of numbers, contiguous arrays and such tuples.

    Compiled code reads its fields by name only, and must not return a view of its arrays.
    """
    return cast(Kind, type(kind.__name__, (kind, Referenced), {"__module__": kind.__module__}))


class Layout(NamedTuple):
    """`words` holds each number, and each array's address and shape. Equal codes mean equal types."""

    code: int
    words: bytes


class Referenced:
    @cached_property
    def layout(self) -> Layout:
        return _layout(self)

    def __getstate__(self) -> None:
        """A copy must not inherit the addresses of the original's arrays."""


_codes: dict[tuple[object, ...], int] = {}


def _layout(fields: Any) -> Layout:
    kinds: list[object] = [type(fields)]
    words = bytearray()
    for field in fields:
        kind: object
        if isinstance(field, tuple):
            kind, its_words = field.layout if isinstance(field, Referenced) else _layout(field)
        elif isinstance(field, np.ndarray):
            kind = compute_fingerprint(field)
            its_words = struct.pack(f"P{field.ndim}q", field.ctypes.data, *field.shape)
        else:
            kind = compute_fingerprint(field)
            its_words = struct.pack("d" if isinstance(field, float) else "q", field)
        kinds.append(kind)
        words += its_words
    return Layout(_codes.setdefault(tuple(kinds), len(_codes)), bytes(words))


class _Reference(types.Type):  # type: ignore[misc]
    def __init__(self, fields: Any) -> None:
        # By name, each field's type and its place among the words.
        self.places: dict[str, tuple[Any, int]] = {}
        self.size = 0
        for name, field in fields._asdict().items():
            kind = _Reference(field) if isinstance(field, tuple) else numba.typeof(field)
            if getattr(kind, "layout", "C") != "C":
                raise TypeError(f"{type(fields).__name__}.{name} is not contiguous")
            self.places[name] = kind, self.size
            self.size += kind.size if isinstance(kind, _Reference) else _WORD * (1 + getattr(kind, "ndim", 0))
        # Types are told apart by their names. Written out, a memory's would put 10 kB in every symbol.
        digest = sha256(f"{self.places}".encode()).hexdigest()
        super().__init__(f"{type(fields).__name__}_{digest[:16]}")


def type_of(argument: object) -> Any:
    return _Reference(argument) if isinstance(argument, Referenced) else numba.typeof(argument)


extending.register_model(_Reference)(extending.models.OpaqueModel)


@extending.unbox(_Reference)  # type: ignore[untyped-decorator]
def _unbox(_kind: _Reference, argument: Any, unboxing: Any) -> Any:
    """The caller holds the tuple, and so its words, until the call returns."""
    python = unboxing.pyapi
    layout = python.object_getattr_string(argument, "layout")
    address = python.bytes_as_string(python.tuple_getitem(layout, Layout._fields.index("words")))
    python.decref(layout)
    return extending.NativeValue(address)


@extending.infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return reference.places[name][0] if name in reference.places else None


@extending.lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, reference: _Reference, address: Any, name: str) -> Any:
    kind, place = reference.places[name]

    def word(number: int, its_type: Any) -> Any:
        at = builder.gep(address, [cgutils.intp_t(place + _WORD * number)])
        value = builder.load(builder.bitcast(at, its_type.as_pointer()))
        # Otherwise it would be read again after each write to any array.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(kind, _Reference):
        return builder.gep(address, [cgutils.intp_t(place)])
    if not isinstance(kind, types.Array):
        return context.data_model_manager[kind].from_data(builder, word(0, context.get_data_type(kind)))
    array = context.make_array(kind)(context, builder)
    size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    shape = [word(1 + axis, cgutils.intp_t) for axis in range(kind.ndim)]
    strides = [cgutils.intp_t(size)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    data = word(0, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue()

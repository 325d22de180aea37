"""Runs the code that is meant for the compiler as plain Python, so that a debugger can step through it.

That code counts on what numba does and numpy does not: a row's fields are attributes, narrow numbers are
widened before any arithmetic, and an integer that is too large for its field wraps around. The classes here
do the same. Each function runs with its own code, but sees such arrays in its arguments and its globals.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, wraps
from types import CellType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np

# Each function that the compiler would take, under the object that its module holds for it.
_MARKED: dict[FunctionType, FunctionType] = {}
_MODULES: dict[str, dict[str, Any]] = {}


def entry_point(function: Any) -> Callable[..., Any]:
    """Takes the place of `compiled`. Its callers give and get plain numpy arrays."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        # Hashes overflow on purpose.
        with np.errstate(over="ignore"):
            return _plain(_interpreted(function)(*map(_adapted, arguments)))

    _MARKED[call] = function  # type: ignore[index]
    return call


def callee(function: Any) -> Any:
    """Takes the place of `inner`."""
    _MARKED[function] = function
    return function


class _Array(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        return _read(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        _write(super(), index, value, self.dtype)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))


class _Row:
    _record: Any

    def __init__(self, record: np.void) -> None:
        vars(self)["_record"] = record

    def __getattr__(self, field: str) -> Any:
        if field not in self._record.dtype.fields:
            raise AttributeError(f"the row has no field {field!r}")
        return _read(self._record[field])

    def __setattr__(self, field: str, value: Any) -> None:
        _write(self._record, field, value, self._record.dtype[field])

    def __repr__(self) -> str:
        return repr({field: getattr(self, field) for field in self._record.dtype.names})


# By the type of what numpy reads. Keys stay `np.uint64`, which wraps around as the hashes need.
_READERS: dict[type, Callable[[Any], Any]] = {
    **dict.fromkeys((np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32), int),
    **dict.fromkeys((np.float32, np.float64), float),
    np.bool_: bool,
    np.void: _Row,
    np.ndarray: lambda array: array.view(_Array),
}


def _read(value: Any) -> Any:
    reader = _READERS.get(type(value))
    return reader(value) if reader else value


def _write(target: Any, index: Any, value: Any, dtype: np.dtype[Any]) -> None:
    try:
        target.__setitem__(index, value._record if type(value) is _Row else value)
    except OverflowError:
        target.__setitem__(index, np.array(value).astype(dtype))


def _allocating(allocate: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: allocate(*arguments).view(_Array)


_NUMPY = SimpleNamespace(
    **vars(np) | {name: _allocating(getattr(np, name)) for name in ("empty", "full", "ones", "zeros")}
)


def _log(value: float) -> float:
    return math.log(value) if value else -math.inf


def _adapted(value: Any) -> Any:
    """An argument or a global, as compiled code would see it."""
    if isinstance(value, tuple):
        return _map_tuple(_adapted, value)
    if isinstance(value, FunctionType) and value in _MARKED:
        return _interpreted(_MARKED[value])
    return _NUMPY if value is np else _log if value is math.log else _read(value)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return _map_tuple(_plain, value)
    return value.view(np.ndarray) if isinstance(value, _Array) else value


def _map_tuple(convert: Callable[[Any], Any], values: tuple[Any, ...]) -> tuple[Any, ...]:
    """A NamedTuple keeps its class."""
    return getattr(values, "_make", tuple)(map(convert, values))


@cache
def _interpreted(function: FunctionType) -> FunctionType:
    """A copy with adapted globals. It calls other such copies directly, so a debugger shows no wrappers."""
    if function.__module__ not in _MODULES:
        # It is listed before it is filled, since the module's own functions are among its globals.
        names = _MODULES[function.__module__] = dict(function.__globals__)
        names |= {name: _adapted(value) for name, value in names.items()}
    cells = tuple(CellType(_adapted(cell.cell_contents)) for cell in function.__closure__ or ())
    return FunctionType(function.__code__, _MODULES[function.__module__], None, function.__defaults__, cells)

"""How the hot path is compiled by numba, and cached between runs.

With NUMBA_DISABLE_JIT=1 nothing is compiled, and `interpreted` runs the same functions as Python.
"""

import hashlib
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba._dispatcher import compute_fingerprint
from numba.core import caching, codegen, compiler
from numba.core.runtime import rtsys
from numba.extending import register_jitable
from numba.np.unsafe import ndarray
from platformdirs import user_cache_path

from detection.jit import interpreted
from detection.jit.references import Referenced, type_of

Function = TypeVar("Function", bound=Callable[..., Any])

_IS_OFF = bool(numba.config.DISABLE_JIT)
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}


class _LinkedLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that only goes into its callers, and needs no machine code of its own."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _LinkingCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


_INNER_OPTIONS = {"_nrt": False, "pipeline_class": _LinkingCompiler, **_OPTIONS}
_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (detection[\w.]*) import", re.MULTILINE)


def compiled(function: Function) -> Function:
    """Compiles a function that Python calls. It may allocate."""
    if _IS_OFF:
        return cast(Function, interpreted.entry_point(function))
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _QuickCache(function)
    entries: dict[tuple[object, ...], Callable[..., Any]] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        kinds = tuple(
            [
                one.layout.code if isinstance(one, Referenced) else compute_fingerprint(one)
                for one in arguments
            ]
        )
        if kinds not in entries:
            entries[kinds] = dispatcher.compile(tuple(map(type_of, arguments)))
        return entries[kinds](*arguments)

    # What other compiled code sees.
    call._numba_type_ = numba.typeof(dispatcher)  # type: ignore[attr-defined]
    return cast(Function, call)


def inner(function: Function) -> Function:
    """Marks a function that compiled code calls. It may not allocate, which spares all reference counting."""
    mark = interpreted.callee if _IS_OFF else register_jitable(**_INNER_OPTIONS)
    return cast(Function, mark(function))


# The values of an array whose length is a constant, as a tuple that the compiler can keep in registers.
to_fixed_tuple: Callable[[Any, int], tuple[Any, ...]] = (
    (lambda array, _: tuple(array)) if _IS_OFF else ndarray.to_fixed_tuple
)


def is_cold() -> bool:
    """Whether the first batch will have to wait for the compiler."""
    return not _IS_OFF and not any(_cache_folder(_ROOT / "detection" / "kernel" / "loop.py").glob("*.nbc"))


def _sources(path: Path, found: dict[Path, str]) -> dict[Path, str]:
    if path not in found and path.exists():
        found[path] = path.read_text(encoding="utf-8")
        for module in _IMPORT.findall(found[path]):
            _sources(_ROOT.joinpath(*module.split(".")).with_suffix(".py"), found)
    return found


@cache
def _cache_folder(path: Path) -> Path:
    digest = hashlib.sha256("".join(_sources(path, {}).values()).encode()).hexdigest()
    base = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("burstwatch")
    return Path(base, f"{path.stem}-{digest[:16]}")


class SourceLocator(caching.UserWideCacheLocator):  # type: ignore[misc]
    """Files code under a digest of its module and all that it imports.

    numba alone looks only at the caller's file, and would run stale code after a change to a callee.
    """

    def ensure_cache_path(self) -> None:
        """numba would refuse a folder that it cannot write, even if all that it needs is there."""
        with suppress(OSError):
            super().ensure_cache_path()

    def get_cache_path(self) -> str:
        return str(_cache_folder(Path(self._py_file)))

    def get_source_stamp(self) -> str:
        return _cache_folder(Path(self._py_file)).name


class _QuickCache(caching.FunctionCache):  # type: ignore[misc]
    """Loads machine code without first importing all of the compiler, which takes half a second."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            _warn_once(Path(self.cache_path).parent)


@cache
def _warn_once(folder: Path) -> None:
    logging.getLogger(__name__).warning(
        "cannot keep the compiled detector in %s. Every start will take half a minute, "
        "until NUMBA_CACHE_DIR names a folder that can be written",
        folder,
    )


os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = f"{__name__}.SourceLocator,InTreeCacheLocator"
numba.config.reload_config()

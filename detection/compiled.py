"""How the hot path is compiled by numba, and cached between runs."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.core.runtime import rtsys
from numba.extending import register_jitable
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (detection[\w.]*) import", re.MULTILINE)


def compiled(function: Function) -> Function:
    """Compiles a function that Python calls. It may allocate."""
    dispatcher = numba.njit(error_model="numpy", no_cfunc_wrapper=True)(function)
    dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """Marks a function that compiled code calls. It may not allocate, which spares all reference counting."""
    return cast(Function, register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)(function))


def inlined(function: Function) -> Function:
    """Like `inner`, for a step of a hot loop, where passing the arrays would cost more than the work."""
    options = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, register_jitable(**options)(function))


def is_cold() -> bool:
    """Whether the first batch will have to wait for the compiler."""
    return not any(_cache_folder(_ROOT / "detection" / "loop.py").glob("*.nbc"))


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

    def get_cache_path(self) -> str:
        return str(_cache_folder(Path(self._py_file)))

    def get_source_stamp(self) -> str:
        return _cache_folder(Path(self._py_file)).name


class _QuickCache(caching.FunctionCache):  # type: ignore[misc]
    """Loads machine code without first importing all of the compiler, which takes half a second."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = f"{__name__}.SourceLocator,InTreeCacheLocator"
numba.config.reload_config()

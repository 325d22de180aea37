"""Finds bursty topics in forum posts, and tells emergencies from the rest.

    result = burstwatch.replay("export.csv")
    result.topics.to_pandas()

Only the names in `__all__` are public. The modules hold the command line, settings, web page and demo.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from burstwatch.analysis.library import read, replay
    from burstwatch.analysis.result import Result
    from burstwatch.analysis.table import Table
    from detection.errors import BurstwatchError
    from detection.messages import Event
    from detection.records import Post

__all__ = ["BurstwatchError", "Event", "Post", "Result", "Table", "read", "replay"]

# Each is imported on first use, since the detector takes a second to load.
_MODULES = {
    "BurstwatchError": "detection.errors",
    "Event": "detection.messages",
    "Post": "detection.records",
    "Result": "burstwatch.analysis.result",
    "Table": "burstwatch.analysis.table",
    "read": "burstwatch.analysis.library",
    "replay": "burstwatch.analysis.library",
}

# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'burstwatch' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__

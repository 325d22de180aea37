"""The view as one HTML document that needs no other file.

Posts reach it only as JSON, and its scripts only ever make text nodes of them. The content security policy
backs that up: it admits only these scripts and styles, and forbids turning any string into markup.
"""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from string import Template

from msgspec import json

SCRIPTS = (
    *("dom.js", "charts.js", "views.js", "report.js", "sources.js"),
    *("status.js", "home.js", "incidents.js", "deciding.js", "app.js"),
)


def document(report: object = None) -> str:
    """With a `report` the view shows that and connects to nothing. Without, it follows the API."""
    return Template(_asset("page.html")).substitute(
        title="burstwatch report" if report else "burstwatch",
        policy=policy(connects=report is None),
        style=_asset("page.css"),
        # Only "<" can end a script element, and in JSON it can only stand inside a string.
        report=json.encode(report).decode().replace("<", r"\u003c"),
        script=_script(),
    )


def policy(connects: bool) -> str:
    return "; ".join(
        [
            "default-src 'none'",
            f"script-src {csp_hash(_script())}",
            f"style-src {csp_hash(_asset('page.css'))}",
            "img-src data:",
            "connect-src 'self'" if connects else "connect-src 'none'",
            "base-uri 'none'",
            "form-action 'none'",
            "require-trusted-types-for 'script'",
        ]
    )


def _script() -> str:
    return "\n".join(['"use strict";', *map(_asset, SCRIPTS)])


@cache
def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def csp_hash(source: str) -> str:
    """How a content security policy names an inline script or style."""
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"

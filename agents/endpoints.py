"""What a running pipeline shows over HTTP: its metrics, its health and its readiness."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from hmac import compare_digest
from typing import Any

from aiohttp import BasicAuth, hdrs, web
from faust.web import View
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest

from agents import metrics
from agents.app import App
from agents.burst import BurstProcessor
from agents.classifier import ClassifierProcessor
from agents.notifier.processor import NotifierProcessor
from agents.pipeline import Pipeline

# For how long an agent may have been unable to work.
READY_SECONDS = 10
HEALTHY_SECONDS = 120


def add_endpoints(app: Pipeline, token: str | None = None) -> None:
    started_at, expose = time.monotonic(), _exposition(token)

    def verdict(seconds: float, stalls: Sequence[str] = ()) -> web.Response:
        idle = app.idle_agents(seconds) if app.agents.started else ["still starting"]
        faults = [f"not working: {', '.join(idle)}", *stalls] if idle else stalls
        return web.Response(status=503 if faults else 200, text="\n".join(faults or ["ok"]) + "\n")

    @app.page("/metrics")
    async def show_metrics(_view: View, request: Any) -> Any:
        listed = [entry for burst in app.processors(BurstProcessor) for entry in burst.listed.values()]
        metrics.boards.set(len(listed))
        metrics.state_bytes.set(sum(entry.stored_bytes for entry in listed))
        classifiers = app.processors(ClassifierProcessor)
        metrics.show_topics([topic for classifier in classifiers for topic in classifier.typed_topics()])
        notifiers = app.processors(NotifierProcessor)
        metrics.show_incidents([incident for notifier in notifiers for incident in notifier.incidents])
        return expose(request)

    @app.page("/healthz")
    async def health(view: View, _request: Any) -> Any:
        is_young = time.monotonic() < started_at + HEALTHY_SECONDS
        return view.text("ok\n") if is_young else verdict(HEALTHY_SECONDS)

    @app.page("/readyz")
    async def readiness(_view: View, _request: Any) -> Any:
        # Health leaves stalls out, since a restart would not end a cause such as a producer's transaction.
        return verdict(READY_SECONDS, [stall for its in app.consumers for stall in its.stalls.lasting])


def add_bare_endpoints(app: App, token: str | None = None) -> None:
    """For a process with no agents, which is healthy as long as it answers."""
    expose = _exposition(token)

    @app.page("/metrics")
    async def show_metrics(_view: View, request: Any) -> Any:
        return expose(request)

    @app.page("/healthz")
    async def health(view: View, _request: Any) -> Any:
        return view.text("ok\n")


def require_token(request: web.Request, token: str) -> None:
    if not compare_digest(_offered_token(request).encode(errors="replace"), token.encode()):
        raise web.HTTPUnauthorized(
            text="give the token as a bearer token, or as the password of any user name",
            headers={hdrs.WWW_AUTHENTICATE: 'Basic realm="burstwatch", charset="UTF-8"'},
        )


def _offered_token(request: web.Request) -> str:
    header = request.headers.get(hdrs.AUTHORIZATION, "")
    with suppress(ValueError):
        return str(BasicAuth.decode(header, "utf-8").password)
    scheme, _, token = header.partition(" ")
    return token if scheme.lower() == "bearer" else ""


def _exposition(token: str | None) -> Callable[[web.Request], web.Response]:
    """Without the token the metrics name nothing. A wrong one is refused, so that its owner finds out."""
    public = metrics.Anonymised(token) if token else REGISTRY

    def show(request: web.Request) -> web.Response:
        is_stranger = hdrs.AUTHORIZATION not in request.headers
        if token and not is_stranger:
            require_token(request, token)
        body = generate_latest(public if is_stranger else REGISTRY)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    return show

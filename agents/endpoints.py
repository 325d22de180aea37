"""What a running pipeline shows over HTTP: its metrics, its health and its readiness."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from hmac import compare_digest

from aiohttp import BasicAuth, hdrs, web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest

from agents import metrics
from agents.burst import BurstProcessor
from agents.classifier import ClassifierProcessor
from agents.notifier.processor import NotifierProcessor
from agents.pipeline import Pipeline
from detection.errors import BurstwatchError

# For how long an agent may have been unable to work.
READY_SECONDS = 10
HEALTHY_SECONDS = 120


def endpoints(pipeline: Pipeline, token: str | None = None) -> web.Application:
    """More routes can be added before it is served."""
    started_at, exposition = time.monotonic(), _exposition(token)

    async def show_metrics(request: web.Request) -> web.StreamResponse:
        listed = [entry for burst in pipeline.processors(BurstProcessor) for entry in burst.listed.values()]
        metrics.boards.set(len(listed))
        metrics.state_bytes.set(sum(entry.stored_bytes for entry in listed))
        classifiers = pipeline.processors(ClassifierProcessor)
        metrics.show_topics([topic for classifier in classifiers for topic in classifier.typed_topics()])
        notifiers = pipeline.processors(NotifierProcessor)
        metrics.show_incidents([story for notifier in notifiers for story in notifier.stories])
        return await exposition(request)

    def verdict(seconds: float, stalls: Sequence[str] = ()) -> web.Response:
        idle = pipeline.idle_agents(seconds) if pipeline.agents else ["still starting"]
        faults = [f"not working: {', '.join(idle)}", *stalls] if idle else stalls
        return web.Response(status=503 if faults else 200, text="\n".join(faults or ["ok"]) + "\n")

    async def health(_request: web.Request) -> web.Response:
        is_young = time.monotonic() < started_at + HEALTHY_SECONDS
        return web.Response(text="ok\n") if is_young else verdict(HEALTHY_SECONDS)

    async def readiness(_request: web.Request) -> web.Response:
        # A restart would not end a producer's transaction, so health leaves the stalls out.
        return verdict(READY_SECONDS, [stall for agent in pipeline.agents for stall in agent.stalls.lasting])

    app = web.Application()
    app.add_routes(
        [web.get("/metrics", show_metrics), web.get("/healthz", health), web.get("/readyz", readiness)]
    )
    return app


def bare_endpoints(token: str | None = None) -> web.Application:
    """For a process with no agents, which is healthy as long as it answers."""

    async def health(_request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    app = web.Application()
    app.add_routes([web.get("/metrics", _exposition(token)), web.get("/healthz", health)])
    return app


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


def _exposition(token: str | None) -> Handler:
    """Without the token the metrics name nothing. A wrong one is refused, so that its owner finds out."""
    public = metrics.Nameless(token) if token else REGISTRY

    async def show(request: web.Request) -> web.Response:
        is_stranger = hdrs.AUTHORIZATION not in request.headers
        if token and not is_stranger:
            require_token(request, token)
        body = generate_latest(public if is_stranger else REGISTRY)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    return show


@asynccontextmanager
async def serving(app: web.Application, host: str, port: int) -> AsyncIterator[str]:
    """Yields the server's URL. Port 0 takes any that is free."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise BurstwatchError(
                f"cannot listen on {host}:{port}: {error.strerror}; choose another address with --listen"
            ) from None
        yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()

"""What a running pipeline shows over HTTP: its metrics, its health and its readiness."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from agents import metrics
from agents.burst import BurstProcessor
from agents.classifier import ClassifierProcessor
from agents.pipeline import Pipeline
from detection.errors import BurstwatchError

# For how long an agent may have been unable to work.
READY_SECONDS = 10
HEALTHY_SECONDS = 120


def endpoints(pipeline: Pipeline) -> web.Application:
    """More routes can be added before it is served."""
    started_at = time.monotonic()

    async def show_metrics(request: web.Request) -> web.Response:
        listed = [entry for burst in pipeline.processors(BurstProcessor) for entry in burst.listed.values()]
        metrics.boards.set(len(listed))
        metrics.state_bytes.set(sum(entry.stored_bytes for entry in listed))
        classifiers = pipeline.processors(ClassifierProcessor)
        metrics.show_topics([topic for classifier in classifiers for topic in classifier.typed_topics()])
        return await _show_metrics(request)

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


def bare_endpoints() -> web.Application:
    """For a process with no agents, which is healthy as long as it answers."""

    async def health(_request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    app = web.Application()
    app.add_routes([web.get("/metrics", _show_metrics), web.get("/healthz", health)])
    return app


async def _show_metrics(_request: web.Request) -> web.Response:
    return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})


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

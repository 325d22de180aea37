"""The faust app of every command that has agents or services: how it starts, crashes and stops.

faust's own Kafka layer is switched off. Its consumer costs about 30 times more for each record than whole
batches do, and can commit past records that an exception has lost.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

import faust.app
import faust.web
import mode

from agents.service import Service
from state.store import StoreUnavailable

log = logging.getLogger(__name__)

Job = Callable[[], Awaitable[object]]

# For finishing the work under way and storing it.
DRAIN_SECONDS = 18
# For tasks to end once nothing more is stored. An error is not kept waiting longer.
END_SECONDS = 2


class App(faust.App, Service):
    """Add agents, services, timers and pages in faust's usual ways, and then call `run`."""

    logger = Service.logger

    class BootStrategy(faust.app.BootStrategy):
        enable_kafka = False
        enable_sensors = False

    def __init__(self) -> None:
        super().__init__(
            "burstwatch",
            # A restarted agent would go on from state that the error may have left half changed.
            agent_supervisor=mode.CrashingSupervisor,
            web_enabled=False,
            # Otherwise variables such as TIMEZONE and WEB_PORT would override these settings.
            env={},
        )
        self._stop_requested = asyncio.Event()

    async def run(self, *jobs: Job) -> None:
        """Runs until one of the jobs returns or `request_stop` is called.

        The first error of a job, a service or an agent ends them all, and is raised.
        """
        for job in jobs:
            self._stop_after(job)
        self.on_before_shutdown.connect(self._drain_in_time)
        seconds = END_SECONDS
        try:
            await self.start()
            await self.wait(self._stop_requested.wait())
            seconds += 0 if self.crashed else DRAIN_SECONDS
        except BaseException as error:
            await self.crash(error)
        await asyncio.wait([asyncio.create_task(self.stop())], timeout=seconds)
        # faust keeps receivers in the class, where this one would keep all boards in memory for ever.
        self.on_before_shutdown.disconnect(self._drain_in_time)
        if self.crash_reason:
            raise self.crash_reason

    def service(self, service: Any) -> Any:
        """faust also takes an instance, though its annotation does not say so."""
        return super().service(service)

    def request_stop(self) -> None:
        """Makes `run` drain and return."""
        self._stop_requested.set()

    async def drain(self) -> None:
        """Ends the jobs and services while the agents, which they may be waiting for, still run."""
        await self.cancel_tasks()
        await asyncio.gather(*(service.stop() for service in self._extra_service_instances or ()))

    async def on_first_start(self) -> None:
        """faust would make folders for tables here, and there are none."""

    async def on_start(self) -> None:
        """faust would build its Kafka consumer here."""
        self.finalize()

    async def on_started(self) -> None:
        """faust would first wait for tables to recover."""
        await self.on_started_init_extra_services()
        await self.on_started_init_extra_tasks()

    def _new_web(self) -> faust.web.Web:
        # Commands that serve nothing need not load a server.
        from agents.web import Web

        return Web(self)

    def _stop_after(self, job: Job) -> None:
        async def run_job() -> None:
            await job()
            self.request_stop()

        self.task(run_job)

    async def _drain_in_time(self, *_sender: Any, **_signal: Any) -> None:
        try:
            async with asyncio.timeout(DRAIN_SECONDS):
                await self.drain()
        except (TimeoutError, StoreUnavailable):
            log.warning("stopping without a last checkpoint; the next start repeats the work since the last")
        except Exception as error:
            await self.crash(error)

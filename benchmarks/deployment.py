"""Workers on a Kafka and a Redis of the benchmark's own."""

import asyncio
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from aiokafka.admin import AIOKafkaAdminClient
from redis import Redis as RedisClient

from benchmarks.inputs import Input
from benchmarks.processes import BURSTWATCH, PATIENCE_SECONDS, cpu_seconds, environment, run
from scripts.services import Kafka, Redis, die_with_parent

_numbers = count()


class Worker:
    def __init__(self, variables: dict[str, str]) -> None:
        self._log = Path(f"worker-{next(_numbers)}.log")
        with self._log.open("wb") as log:
            command = [*BURSTWATCH, "worker", "--listen", "127.0.0.1:0"]
            self.process = subprocess.Popen(
                command, env=environment(variables), stderr=log, preexec_fn=die_with_parent
            )

    def url(self) -> str | None:
        """None until it has started. Raises if it has ended."""
        log = self._log.read_text()
        if self.process.poll() is not None:
            raise RuntimeError(f"a worker ended:\n{log[-2000:]}")
        found = re.search(r"listening on (\S+)", log)
        return found[1] if found else None


class Deployment:
    """New topics and an emptied Redis, with the input waiting in the posts topic."""

    def __init__(self, kafka: Kafka, redis: Redis, backlog: Input) -> None:
        assert redis.process
        self.kafka, self.redis, self.backlog = kafka, redis, backlog
        self.redis_pid = redis.process.pid
        self.prefix = f"bench{next(_numbers)}"
        self.variables = {
            "BURSTWATCH_KAFKA": kafka.address,
            "BURSTWATCH_REDIS": redis.url,
            "BURSTWATCH_PREFIX": self.prefix,
        }
        self._client = RedisClient.from_url(redis.url)
        self._client.flushall()
        self.ingest = run(*BURSTWATCH, "ingest", backlog.path, variables=self.variables)

    @contextmanager
    def worked(self, workers: int = 1) -> Iterator[tuple[list[Worker], float]]:
        """Workers that have stored the whole backlog, and their posts per CPU-second, Redis's included."""
        started = [Worker(self.variables) for _ in range(workers)]
        try:
            before = cpu_seconds(self.redis_pid)
            for worker in started:
                _wait_for(worker.url)
                before += cpu_seconds(worker.process.pid)
            asyncio.run(self._until_stored(started))
            after = cpu_seconds(self.redis_pid) + sum(cpu_seconds(worker.process.pid) for worker in started)
            yield started, self.backlog.posts / (after - before)
        finally:
            for worker in started:
                worker.process.kill()
                worker.process.wait()

    def rate(self, workers: int = 1) -> float:
        with self.worked(workers) as (_, rate):
            return rate

    def stored_megabytes(self) -> float:
        return float(self._client.info("memory")["used_memory"]) / 1e6

    async def _until_stored(self, workers: list[Worker]) -> None:
        """A worker commits an offset to Kafka only after its checkpoint is in Redis."""
        admin = AIOKafkaAdminClient(bootstrap_servers=self.kafka.address)
        await admin.start()
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                stored = 0
                while stored < self.backlog.posts and all(worker.url() for worker in workers):
                    await asyncio.sleep(0.5)
                    offsets = await admin.list_consumer_group_offsets(f"{self.prefix}.burst")
                    stored = sum(committed.offset for committed in offsets.values())
        finally:
            await admin.close()


def _wait_for(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.02)

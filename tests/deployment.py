"""Workers on real servers, seen from outside, and the oracle that their results must equal."""

import asyncio
import itertools
import os
import re
import signal
import subprocess
import sys
import time
import zlib
from collections import Counter, defaultdict
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import msgspec
import numpy as np
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2

from burstwatch.runtime.running import play
from burstwatch.runtime.servers import open_kafka, open_store
from burstwatch.settings import Settings
from detection.detector import warm_up
from scripts.services import die_with_parent, free_port
from state.boards import read_counts
from state.lease import Lease
from state.sqlite import SqliteStore
from streams.codec import InvalidRecord, decode_record
from streams.topics import EVENTS, POSTS, STREAMS, TOPICS

ROOT = Path(__file__).parent.parent
PATIENCE_SECONDS = 300


def wait_until(condition, what, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.2)
    return result


class Process:
    """A running burstwatch command that serves HTTP."""

    def __init__(self, folder, arguments, variables=None, launcher=("-m", "burstwatch")):
        self.port = free_port()
        self._log = folder / f"{arguments[0]}-{time.time_ns()}.log"
        own = {"PYTHONPATH": str(ROOT), "BURSTWATCH_LISTEN": f"127.0.0.1:{self.port}", **(variables or {})}
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, *launcher, *arguments],
                cwd=folder,
                env=os.environ | own,
                stdout=log,
                stderr=log,
                preexec_fn=die_with_parent,
            )

    @property
    def log(self):
        return self._log.read_text()

    @property
    def is_alive(self):
        return self.process.poll() is None

    def get(self, path, token=None):
        """The body, or None unless the answer is 200."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        request = Request(f"http://127.0.0.1:{self.port}{path}", headers=headers)
        with (
            suppress(OSError),
            build_opener(ProxyHandler({})).open(request, timeout=5) as reply,
        ):
            return reply.read().decode()

    def metric(self, name):
        """The values of the series whose name and labels begin like this."""
        lines = re.findall(rf"^{re.escape(name)}.* (\S+)$", self.get("/metrics") or "", re.MULTILINE)
        return list(map(float, lines))

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE_SECONDS)


class Deployment:
    def __init__(self, folder, kafka, redis, prefix, partitions=4):
        self.settings = Settings(kafka=kafka, redis=redis, prefix=prefix, partitions=partitions)
        self.variables = {
            f"BURSTWATCH_{name.upper()}": str(getattr(self.settings, name))
            for name in ("kafka", "redis", "prefix", "partitions")
        }
        self.folder = folder
        self.workers = []

    def __enter__(self):
        async def create_topics():
            async with open_kafka(self.settings):
                pass

        # Once here, and not in each worker.
        warm_up()
        asyncio.run(create_topics())
        return self

    def __exit__(self, *_error):
        for worker in self.workers:
            worker.stop(signal.SIGKILL)

    def topic(self, stream):
        return f"{self.settings.prefix}.{stream.name}"

    def home(self, board):
        return (murmur2(board.encode()) & 0x7FFFFFFF) % self.settings.partitions

    def start_worker(self, **options):
        self.workers.append(Process(self.folder, ["worker"], self.variables, **options))
        return self.workers[-1]

    def is_shared_out(self):
        """Whether each living worker is ready, and between them they work every partition once."""
        living = [worker for worker in self.workers if worker.is_alive]
        held = sum(len(worker.metric('burstwatch_consumer_lag{agent="burst"')) for worker in living)
        return all(worker.get("/readyz") for worker in living) and held == len(self.ends(POSTS))

    def send(self, messages, *, placing="java", compression=None):
        """Sends (board, payload) pairs as a producer would: `placing` is java, librdkafka, home or no key."""

        async def send():
            async with AIOKafkaProducer(
                bootstrap_servers=self.settings.kafka,
                compression_type=compression,
                enable_idempotence=True,
                max_batch_size=256_000,
                request_timeout_ms=120_000,
            ) as producer:
                count = len(await producer.partitions_for(topic))
                sent = [
                    await producer.send(
                        topic,
                        payload,
                        key=None if placing == "no key" else board.encode(),
                        partition={
                            "librdkafka": zlib.crc32(board.encode()) % count,
                            "home": self.home(board),
                        }.get(placing),
                    )
                    for board, payload in messages
                ]
                await asyncio.gather(*sent)

        def is_sent():
            with suppress(KafkaError):
                asyncio.run(send())
                return True

        topic = self.topic(POSTS)
        wait_until(is_sent, "Kafka to take the posts")

    def administer(self, action):
        async def run():
            async with self._admin() as admin:
                return await action(admin)

        return asyncio.run(run())

    def partitions(self):
        """Kafka's description of each partition of the streams, from a broker that answers."""

        def describe():
            with suppress(KafkaError):
                return self.administer(lambda admin: admin.describe_topics(list(map(self.topic, STREAMS))))

        topics = wait_until(describe, "Kafka to describe the topics")
        return {(topic["topic"], part["partition"]): part for topic in topics for part in topic["partitions"]}

    def leaders(self):
        return {place: part["leader"] for place, part in self.partitions().items()}

    def ends(self, stream):
        async def ends():
            async with self._consumer(stream) as (consumer, places):
                return {place.partition: end for place, end in (await consumer.end_offsets(places)).items()}

        return asyncio.run(ends())

    def read(self, stream):
        """Everything on a stream, by partition."""

        async def read():
            found = defaultdict(list)
            async with self._consumer(stream) as (consumer, places):
                for place, end in (await consumer.end_offsets(places)).items():
                    while await consumer.position(place) < end:
                        for some, messages in (await consumer.getmany(timeout_ms=1000)).items():
                            found[some.partition] += [message.value for message in messages]
            return found

        return asyncio.run(read())

    def messages(self, stream):
        return [msgspec.json.decode(payload) for log in self.read(stream).values() for payload in log]

    def stored(self, look):
        async def run():
            async with open_store(self.settings) as store:
                return await look(store)

        return asyncio.run(run())

    def is_settled(self):
        """Whether the store covers everything on Kafka."""

        def covers(agent, ends):
            async def look(store):
                return {part: (await Lease.find(store, agent, part)).cursor.offset for part in ends}

            return self.stored(look) == ends

        posts = self.ends(POSTS)
        return (
            covers("burst", posts) and covers("classifier", self.ends(TOPICS)) and self.ends(POSTS) == posts
        )

    def settle(self):
        wait_until(self.is_settled, "the workers to catch up")

    def home_log(self):
        """Each board's valid records in its home partition, ticks included."""
        records = []
        for partition, payloads in self.read(POSTS).items():
            for payload in payloads:
                with suppress(InvalidRecord):
                    records.append((partition, decode_record(payload, time.time())))
        homes = {board: self.home(board) for board in {record.board for _, record in records}}
        return [record for partition, record in records if homes[record.board] == partition]

    def results(self, boards):
        """Like `undisturbed`. A repeat must be the very message that it repeats."""
        return by_board(self.messages(EVENTS)), self.stored(lambda store: day_counts(store, boards))

    @asynccontextmanager
    async def _admin(self):
        admin = AIOKafkaAdminClient(bootstrap_servers=self.settings.kafka)
        try:
            await admin.start()
            yield admin
        finally:
            await admin.close()

    @asynccontextmanager
    async def _consumer(self, stream):
        async with self._admin() as admin:
            (topic,) = await admin.describe_topics([self.topic(stream)])
        places = [TopicPartition(topic["topic"], part["partition"]) for part in topic["partitions"]]
        async with AIOKafkaConsumer(
            bootstrap_servers=self.settings.kafka, auto_offset_reset="earliest"
        ) as consumer:
            consumer.assign(places)
            yield consumer, places


def undisturbed(records, settings=None):
    """The events by board, and the day counts, of one embedded run over the records in their order."""
    events, store = [], SqliteStore()
    batches = (records[start : start + 20_000] for start in range(0, len(records), 20_000))
    play(batches, settings or Settings(), {EVENTS: events.extend}, store)

    async def counts():
        async with aclosing(store):
            return await day_counts(store, {record.board for record in records})

    return by_board(msgspec.json.decode(msgspec.json.encode(events))), asyncio.run(counts())


def by_board(events):
    """Without repeats."""
    boards = defaultdict(dict)
    for event in events:
        first = boards[event["board"]].setdefault((event["topic_id"], event["version"]), event)
        assert event == first
    return {board: list(own.values()) for board, own in boards.items()}


async def day_counts(store, boards):
    """For each board, kind and day: the total, and a digest of every key's count."""
    summaries = {}
    for board, kind in itertools.product(boards, ("terms", "users")):
        for day, rows in (await read_counts(store, board, kind)).items():
            if total := int(rows["count"].sum()):
                summaries[board, kind, day] = (
                    total,
                    int((rows["key"] * rows["count"].astype(np.uint64)).sum()),
                )
    return summaries


def miscounted(found, expected):
    """How much weight was lost, and how much counted twice."""
    found, expected = (
        Counter({key: total for key, (total, _) in side.items()}) for side in (found, expected)
    )
    return (expected - found).total(), (found - expected).total()

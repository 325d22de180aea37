"""How to reach Kafka, and the topics that burstwatch keeps there."""

import re
import ssl
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import KafkaConnectionError, KafkaError, TopicAlreadyExistsError, for_code

from detection.errors import BurstwatchError
from streams.topics import POSTS, STREAMS, Stream

DAY_MS = 86_400_000
REPLICAS = 3
# aiokafka takes -1, which asks for the brokers' default, only together with assignments.
_DEFAULT_REPLICAS = {"replication_factor": -1, "replica_assignments": {}}


@dataclass(frozen=True, kw_only=True)
class Cluster:
    servers: str
    prefix: str
    partitions: int
    retention_days: int
    tls: ssl.SSLContext | None = None
    mechanism: str = "PLAIN"
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    def topic(self, stream: Stream[Any]) -> str:
        return f"{self.prefix}.{stream.name}"

    def client_options(self) -> dict[str, Any]:
        transport = "SSL" if self.tls else "PLAINTEXT"
        return {
            "bootstrap_servers": self.servers.split(","),
            "client_id": self.prefix,
            "security_protocol": f"SASL_{transport}" if self.username else transport,
            "ssl_context": self.tls,
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
            # So that added partitions are soon read.
            "metadata_max_age_ms": 10_000,
        }

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except KafkaError as error:
            raise BurstwatchError(f"Kafka at {self.servers}: {error}") from error


async def create_topics(cluster: Cluster) -> int:
    """Creates the topics that are missing, and returns the number of home partitions.

    That number must outlive Redis and must not follow partitions that are added later, so it is kept in
    the name of an empty topic.
    """
    marker = f"{cluster.prefix}.homes-"
    async with _admin(cluster) as admin:
        sizes = {topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics()}
        marked = [int(name.removeprefix(marker)) for name in sizes if name.startswith(marker)]
        homes = min(marked) if marked else sizes.get(cluster.topic(POSTS), cluster.partitions)
        # Kafka's own default is one replica, with which every broker that stops takes partitions with it.
        brokers = len((await admin.describe_cluster())["brokers"])
        replicas = {"replication_factor": REPLICAS} if brokers >= REPLICAS else _DEFAULT_REPLICAS
        wanted = [_new_topic(cluster, stream, homes, replicas) for stream in STREAMS]
        wanted.append(NewTopic(f"{marker}{homes}", 1, **replicas))
        for topic in wanted:
            if sizes.get(topic.name, topic.num_partitions) < topic.num_partitions:
                raise BurstwatchError(f"the topic {topic.name} needs at least {homes} partitions")
        if missing := [topic for topic in wanted if topic.name not in sizes]:
            for name, code, message in (await admin.create_topics(missing)).topic_errors:
                if code and for_code(code) is not TopicAlreadyExistsError:
                    raise BurstwatchError(f"cannot create the topic {name}: {message}")
        return homes


async def missing_topics(cluster: Cluster) -> set[str]:
    """Creates nothing."""
    with cluster.reaching():
        async with _admin(cluster) as admin:
            return set(map(cluster.topic, STREAMS)) - set(await admin.list_topics())


@asynccontextmanager
async def _admin(cluster: Cluster) -> AsyncIterator[AIOKafkaAdminClient]:
    if not all(
        re.fullmatch(r"\s*([\w.-]+|\[[\w:]+\])(:\d{1,5})?\s*", one) for one in cluster.servers.split(",")
    ):
        raise BurstwatchError("`kafka` must look like host:9092, or several of those with commas between")
    admin = AIOKafkaAdminClient(**cluster.client_options(), request_timeout_ms=10_000)
    try:
        try:
            await admin.start()
        except KafkaConnectionError:
            await _raise_the_cause(cluster)
            raise
        yield admin
    finally:
        await admin.close()


async def _raise_the_cause(cluster: Cluster) -> None:
    """aiokafka says only that it cannot bootstrap, be it for the port, the certificate or the password."""
    options = cluster.client_options()
    (host, port, _), *_ = collect_hosts(options.pop("bootstrap_servers"))
    del options["metadata_max_age_ms"]
    try:
        (await create_conn(host, port, request_timeout_ms=5_000, **options)).close()
    except (OSError, KafkaConnectionError) as error:
        hint = "check the address, and whether it needs TLS or a user name"
        raise BurstwatchError(f"Kafka at {cluster.servers}: {str(error) or 'no answer'}; {hint}") from None


def _new_topic(cluster: Cluster, stream: Stream[Any], homes: int, replicas: Mapping[str, object]) -> NewTopic:
    configs = {
        "retention.ms": str(cluster.retention_days * DAY_MS),
        # A post's date is checked against its arrival, which producers must not be able to choose.
        "message.timestamp.type": "LogAppendTime" if stream is POSTS else "CreateTime",
    }
    return NewTopic(cluster.topic(stream), homes if stream.sharded else 1, topic_configs=configs, **replicas)

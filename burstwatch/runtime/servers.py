"""From settings to an open store and broker."""

import ssl
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from burstwatch.settings import Settings
from detection.errors import BurstwatchError
from state.sqlite import SqliteStore
from state.store import Store

if TYPE_CHECKING:
    from streams.kafka.broker import KafkaBroker
    from streams.kafka.cluster import Cluster
    from streams.kafka.tokens import Tokens


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncIterator[Store]:
    """Redis if it is set, or else the state file of an earlier `watch`."""
    async with aclosing(unchecked_store(settings)) as store:
        await store.check()
        yield store


def unchecked_store(settings: Settings) -> Store:
    if settings.redis:
        from state.redis import RedisStore

        return RedisStore(settings.redis, settings.prefix, settings.redis_password)
    if not Path(settings.state).exists():
        raise BurstwatchError(f"there is no state at {settings.state}; name it with --state or --redis")
    return SqliteStore(Path(settings.state))


def open_kafka(settings: Settings, stored_homes: int = 0) -> AbstractAsyncContextManager["KafkaBroker"]:
    """Creates the topics if need be."""
    from streams.kafka.broker import connect

    return connect(kafka_cluster(settings), stored_homes)


def kafka_cluster(settings: Settings) -> "Cluster":
    from streams.kafka.cluster import Cluster

    if not settings.kafka:
        raise BurstwatchError("this needs Kafka: give --kafka HOST:PORT or set BURSTWATCH_KAFKA")
    return Cluster(
        servers=settings.kafka,
        prefix=settings.prefix,
        partitions=settings.partitions,
        retention_days=max(board.retention_days for board in (settings, *settings.boards.values())),
        replicas=settings.kafka_replicas,
        fields=settings.fields,
        tls=_kafka_tls(settings),
        mechanism=settings.kafka_mechanism,
        username=settings.kafka_username,
        password=settings.kafka_password,
        tokens=_kafka_tokens(settings),
    )


def _kafka_tokens(settings: Settings) -> "Tokens | None":
    from streams.kafka import tokens

    if settings.kafka_mechanism == "AWS_MSK_IAM":
        fetch = tokens.from_aws()
    elif settings.kafka_token_file:
        fetch = tokens.from_file(Path(settings.kafka_token_file))
    elif settings.kafka_token_url:
        login = settings.kafka_username or "", settings.kafka_password or ""
        fetch = tokens.from_server(settings.kafka_token_url, *login, settings.kafka_token_scope)
    else:
        return None
    return tokens.Tokens(fetch, dict(one.split("=", 1) for one in settings.kafka_token_extensions))


def _kafka_tls(settings: Settings) -> ssl.SSLContext | None:
    files = [
        name for name in (settings.kafka_ca_file, settings.kafka_cert_file, settings.kafka_key_file) if name
    ]
    if not (settings.kafka_tls or files or settings.kafka_mechanism == "AWS_MSK_IAM"):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file)
    except OSError as error:
        raise BurstwatchError(f"cannot use {', '.join(files)} for TLS: {error.strerror}") from None
    return context

"""How to reach Kafka."""

import re
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from aiokafka.abc import AbstractTokenProvider
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import KafkaConnectionError, KafkaError, NodeNotReadyError
from aiokafka.protocol.metadata import MetadataRequest

from detection.errors import BurstwatchError
from streams.formats.fields import FieldSettings
from streams.kafka.tokens import NoToken
from streams.topics import Stream


@dataclass(frozen=True, kw_only=True)
class Cluster:
    servers: str
    prefix: str
    partitions: int
    retention_days: int
    replicas: int | None = None
    fields: FieldSettings = field(default_factory=FieldSettings)
    tls: ssl.SSLContext | None = None
    mechanism: str = "PLAIN"
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tokens: AbstractTokenProvider | None = None

    def topic(self, stream: Stream[Any]) -> str:
        return f"{self.prefix}.{stream.name}"

    def group(self, agent: str) -> str:
        return f"{self.prefix}.{agent}"

    def client_options(self) -> dict[str, Any]:
        transport = "SSL" if self.tls else "PLAINTEXT"
        return {
            "bootstrap_servers": self.servers.split(","),
            "client_id": self.prefix,
            "security_protocol": f"SASL_{transport}" if self.username or self.tokens else transport,
            "ssl_context": self.tls,
            "sasl_mechanism": "OAUTHBEARER" if self.tokens else self.mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
            "sasl_oauth_token_provider": self.tokens,
            # So that added partitions are soon read.
            "metadata_max_age_ms": 10_000,
        }

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except KafkaError as error:
            raise BurstwatchError(f"Kafka at {self.servers}: {error}") from error

    @asynccontextmanager
    async def admin(self) -> AsyncIterator[AIOKafkaAdminClient]:
        if not all(
            re.fullmatch(r"\s*([\w.-]+|\[[\w:]+\])(:\d{1,5})?\s*", one) for one in self.servers.split(",")
        ):
            raise BurstwatchError("`kafka` must look like host:9092, or several of those with commas between")
        admin = AIOKafkaAdminClient(**self.client_options(), request_timeout_ms=10_000)
        with self.reaching():
            try:
                try:
                    await admin.start()
                    # Only a request shows that a token was refused.
                    await admin.describe_topics([])
                except (KafkaConnectionError, NodeNotReadyError):
                    if cause := await self._cause_of_refusal():
                        raise BurstwatchError(f"Kafka at {self.servers}: {cause}") from None
                    raise
                yield admin
            finally:
                await admin.close()

    async def _cause_of_refusal(self) -> str:
        """aiokafka says only that it cannot bootstrap, be it for the port, the certificate or the login."""
        options = self.client_options()
        (host, port, _), *_ = collect_hosts(options.pop("bootstrap_servers"))
        del options["metadata_max_age_ms"]
        try:
            connection = await create_conn(host, port, request_timeout_ms=5_000, **options)
        except NoToken as error:
            return str(error.args[0])
        except (OSError, KafkaConnectionError) as error:
            return f"{str(error) or 'no answer'}; check the address, and whether it needs TLS or a login"
        # aiokafka treats a rejected token as accepted. The sign is that the broker then lists no brokers.
        with closing(connection), suppress(OSError, KafkaError):
            if not self.tokens or (await connection.send(MetadataRequest([]))).brokers:
                return ""
        return "it refuses the token; check its issuer, audience, scope and expiry"

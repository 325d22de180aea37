"""The store on Redis or Valkey, be it one server or a cluster: one hash for each table."""

import asyncio
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from redis import RedisError, ResponseError
from redis.asyncio import Redis
from redis.exceptions import RedisClusterException

from detection.errors import BurstwatchError
from state.redis_transaction import transact
from state.store import ABOUT, HEADER, Framed, Guard, Store, StoreUnavailable, Writes

if TYPE_CHECKING:
    from state.redis_cluster import ClusterRouter

TIMEOUT_SECONDS = 10
# Redis has no command for a part of a hash's value.
_HEADER = f"return string.sub(redis.call('HGET', KEYS[1], ARGV[1]) or '', 1, {HEADER.size})"


class RedisStore(Store):
    """At the first call, the server at the address says whether it is a node of a cluster."""

    def __init__(self, url: str, prefix: str, password: str | None = None) -> None:
        self._url = url if "://" in url else f"redis://{url}"
        self._options: dict[str, Any] = {
            "password": password,
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
        }
        try:
            self._redis: Any = Redis.from_url(self._url, **self._options)
        except ValueError:
            # The library's own message can quote a part of the password.
            raise BurstwatchError("`redis` must look like redis://host:6379/0 or rediss://host") from None
        address = self._redis.connection_pool.connection_kwargs
        self.name = f"Redis at {address.get('path') or address.get('host', 'localhost')}"
        if "port" in address:
            self.name += f":{address['port']}"
        self._prefix = f"{prefix}:"
        self._asking = asyncio.Lock()
        self._has_asked = False
        self._cluster: ClusterRouter | None = None

    async def check(self) -> None:
        await super().check()
        # An account that may run no scripts would fail only at its second checkpoint.
        await self._header(ABOUT, "format")
        with self._reaching():
            if self._cluster:
                await self._cluster.refuse_keys_of_one_server()
            for server in self._cluster.primaries() if self._cluster else [self._redis]:
                await self._refuse_eviction(server)

    async def finish_writes(self, table: str) -> None:
        if cluster := await self._find_cluster():
            with self._reaching():
                await cluster.finish_writes(table)

    async def write(self, changes: Writes, guard: Guard | None = None) -> None:
        cluster = await self._find_cluster()
        with self._reaching():
            await (cluster.write if cluster else super().write)(changes, guard)

    async def fields(self, table: str) -> list[str]:
        client, key = await self._locate(table)
        with self._reaching():
            return [field.decode() for field in await client.hkeys(key)]

    async def aclose(self) -> None:
        await self._redis.aclose()
        if self._cluster:
            await self._cluster.aclose()

    async def _read(self, table: str, fields: Collection[str] | None) -> dict[str, bytes]:
        client, key = await self._locate(table)
        with self._reaching():
            if fields is None:
                return {field.decode(): value for field, value in (await client.hgetall(key)).items()}
            values = await client.hmget(key, list(fields))
        return {field: value for field, value in zip(fields, values, strict=True) if value is not None}

    async def _header(self, table: str, field: str) -> bytes | None:
        client, key = await self._locate(table)
        with self._reaching():
            return await client.eval(_HEADER, 1, key, field) or None

    async def _write(self, changes: Framed, guard: Guard | None) -> None:
        await transact(self._redis, lambda table: self._prefix + table, changes, [guard] if guard else [])

    async def _locate(self, table: str) -> tuple[Any, str]:
        if cluster := await self._find_cluster():
            return cluster.client, await cluster.key(table)
        return self._redis, self._prefix + table

    async def _find_cluster(self) -> "ClusterRouter | None":
        if not self._has_asked:
            async with self._asking:
                with self._reaching():
                    if not self._has_asked and await _is_a_node(self._redis):
                        from state.redis_cluster import ClusterRouter

                        self._cluster = ClusterRouter(self, self._url, self._prefix, self._options)
                        self.name += " (a cluster)"
                self._has_asked = True
        return self._cluster

    async def _refuse_eviction(self, server: Any) -> None:
        # An account may be barred from asking.
        with suppress(ResponseError):
            memory = await server.info("memory")
            if memory.get("maxmemory") and str(memory.get("maxmemory_policy")).startswith("allkeys"):
                raise BurstwatchError(f"{self.name} may evict state; set its maxmemory-policy to noeviction")

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (RedisError, RedisClusterException, OSError) as error:
            raise StoreUnavailable(f"{self.name}: {error}") from None


async def _is_a_node(server: Any) -> bool:
    """Every account may say HELLO, whatever else it is barred from."""
    try:
        hello = await server.execute_command("HELLO")
    except ResponseError:
        # Before Redis 6.2, or behind a proxy.
        return False
    return b"cluster" in (hello.values() if isinstance(hello, dict) else hello)

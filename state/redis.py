"""The store on Redis: one hash for each table."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from redis import RedisError, ResponseError
from redis.asyncio import Redis

from detection.errors import BurstwatchError
from state.store import ABOUT, HEADER, Conflict, Extension, Guard, Sealed, Store, StoreUnavailable

TIMEOUT_SECONDS = 10
SEND_BYTES = 256_000
# Redis has no command for a part of a hash's value.
_HEADER = f"return string.sub(redis.call('HGET', KEYS[1], ARGV[1]) or '', 1, {HEADER.size})"
_EXTEND = (
    f"local body = string.sub(redis.call('HGET', KEYS[1], ARGV[1]) or '', {HEADER.size + 1}) "
    "return redis.call('HSET', KEYS[1], ARGV[1], ARGV[2] .. body .. ARGV[3])"
)


class RedisStore(Store):
    def __init__(self, url: str, prefix: str, password: str | None = None) -> None:
        try:
            self._redis: Any = Redis.from_url(
                url if "://" in url else f"redis://{url}",
                password=password,
                socket_timeout=TIMEOUT_SECONDS,
                socket_connect_timeout=TIMEOUT_SECONDS,
            )
        except ValueError:
            # The library's own message can quote a part of the password.
            raise BurstwatchError("`redis` must look like redis://host:6379/0 or rediss://host") from None
        address = self._redis.connection_pool.connection_kwargs
        self.name = f"Redis at {address.get('path') or address.get('host', 'localhost')}"
        if "port" in address:
            self.name += f":{address['port']}"
        self._prefix = f"{prefix}:"

    async def check(self) -> None:
        await super().check()
        # An account that may run no scripts would fail only at its second checkpoint.
        await self._header(ABOUT, "format")
        # An account may be barred from asking.
        with self._reaching(), suppress(ResponseError):
            memory = await self._redis.info("memory")
            if memory.get("maxmemory") and str(memory.get("maxmemory_policy")).startswith("allkeys"):
                raise BurstwatchError(f"{self.name} may evict state; set its maxmemory-policy to noeviction")

    async def fields(self, table: str) -> list[str]:
        with self._reaching():
            return [field.decode() for field in await self._redis.hkeys(self._prefix + table)]

    async def aclose(self) -> None:
        await self._redis.aclose()

    async def _read(self, table: str, fields: Collection[str] | None) -> dict[str, bytes]:
        key = self._prefix + table
        with self._reaching():
            if fields is None:
                return {field.decode(): value for field, value in (await self._redis.hgetall(key)).items()}
            values = await self._redis.hmget(key, list(fields))
        return {field: value for field, value in zip(fields, values, strict=True) if value is not None}

    async def _header(self, table: str, field: str) -> bytes | None:
        with self._reaching():
            return await self._redis.eval(_HEADER, 1, self._prefix + table, field) or None

    async def _write(self, changes: Sealed, guard: Guard | None) -> None:
        with self._reaching():
            connection = await self._redis.connection_pool.get_connection()
            try:
                await self._transact(connection, changes, guard)
            except BaseException:
                # That also ends the WATCH and discards the transaction.
                await connection.disconnect(nowait=True)
                raise
            finally:
                await self._redis.connection_pool.release(connection)

    async def _transact(self, connection: Any, changes: Sealed, guard: Guard | None) -> None:
        """Streamed, since a pipeline would copy all the values three times, and Lua would also hash them."""
        if guard:
            key = self._prefix + guard.table
            await connection.send_packed_command(
                connection.pack_commands([("WATCH", key), ("HGET", key, guard.field)])
            )
            await connection.read_response()
            if not guard.holds(await connection.read_response()):
                raise Conflict
        packed, size, queued = connection.pack_command("MULTI"), 0, 1
        for table, field, value in changes:
            key = self._prefix + table
            if isinstance(value, Extension):
                packed += connection.pack_command("EVAL", _EXTEND, 1, key, field, *value)
                value = value.tail
            elif value is None:
                packed += connection.pack_command("HDEL", key, field)
            else:
                packed += connection.pack_command("HSET", key, field, value)
            size, queued = size + len(value or b""), queued + 1
            if size > SEND_BYTES:
                await connection.send_packed_command(packed)
                packed, size = [], 0
        await connection.send_packed_command(packed + connection.pack_command("EXEC"))
        for _ in range(queued):
            await connection.read_response()
        if (results := await connection.read_response()) is None:
            raise Conflict
        if errors := [result for result in results if isinstance(result, RedisError)]:
            raise BurstwatchError(f"{self.name}: a key under {self._prefix} is not burstwatch's: {errors[0]}")

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (RedisError, OSError) as error:
            raise StoreUnavailable(f"{self.name}: {error}") from None

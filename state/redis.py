"""The store on Redis: one hash for each table."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from redis import RedisError
from redis.asyncio import Redis

from detection.errors import BurstwatchError
from state.store import Changes, Conflict, Guard, Store, StoreUnavailable

TIMEOUT_SECONDS = 10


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

    async def _write(self, changes: Changes, guard: Guard | None) -> None:
        # WATCH and MULTI, since Lua would copy and hash each value of many megabytes.
        with self._reaching():
            async with self._redis.pipeline() as transaction:
                if guard:
                    await transaction.watch(self._prefix + guard.table)
                    if await transaction.hget(self._prefix + guard.table, guard.field) != guard.value:
                        raise Conflict
                transaction.multi()
                for table, fields in changes.items():
                    if written := {field: value for field, value in fields.items() if value is not None}:
                        transaction.hset(self._prefix + table, mapping=written)
                    if deleted := fields.keys() - written.keys():
                        transaction.hdel(self._prefix + table, *deleted)
                await transaction.execute()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (RedisError, OSError) as error:
            # An error in a transaction quotes the command, with what people posted, before its cause.
            cause = str(error).rpartition("caused error: ")[2]
            raise StoreUnavailable(f"{self.name}: {cause}") from None

"""One guarded MULTI on one Redis server.

It is streamed over a connection of redis-py's pool, since a pipeline would copy all the values three times,
and Lua would also hash them.
"""

from collections.abc import Callable, Sequence
from typing import Any

from redis import RedisError

from detection.errors import BurstwatchError
from state.store import HEADER, Conflict, Extension, Framed, Guard

SEND_BYTES = 256_000
_EXTEND = (
    f"local body = string.sub(redis.call('HGET', KEYS[1], ARGV[1]) or '', {HEADER.size + 1}) "
    "return redis.call('HSET', KEYS[1], ARGV[1], ARGV[2] .. body .. ARGV[3])"
)


async def transact(
    server: Any, key_of: Callable[[str], str], changes: Framed, guards: Sequence[Guard]
) -> None:
    """Raises Conflict, and redis-py's errors."""
    connection = await server.connection_pool.get_connection()
    try:
        for guard in guards:
            await _watch(connection, key_of(guard.table), guard)
        await _send(connection, key_of, changes)
    except BaseException:
        # That also ends the WATCH and discards the transaction.
        await connection.disconnect(nowait=True)
        raise
    finally:
        await server.connection_pool.release(connection)


async def _watch(connection: Any, key: str, guard: Guard) -> None:
    await connection.send_packed_command(
        connection.pack_commands([("WATCH", key), ("HGET", key, guard.field)])
    )
    await connection.read_response()
    if not guard.holds(await connection.read_response()):
        raise Conflict


async def _send(connection: Any, key_of: Callable[[str], str], changes: Framed) -> None:
    packed, size, queued = connection.pack_command("MULTI"), 0, 1
    for table, field, value in changes:
        key = key_of(table)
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
        raise BurstwatchError(f"a key in Redis has burstwatch's prefix, but is not burstwatch's: {errors[0]}")

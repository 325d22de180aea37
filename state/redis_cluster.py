"""The keys and the writes of a store on Redis Cluster. `slots.py` has the plan."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from aiokafka.partitioner import murmur2
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import ConstantBackoff

from detection.errors import BurstwatchError
from state.redis_transaction import transact
from state.slots import AcrossSlots, board_of, by_slot, slot_of
from state.store import ABOUT, Guard, Store, StoreUnavailable, Writes


class ClusterRouter:
    def __init__(self, store: Store, url: str, prefix: str, options: Mapping[str, Any]) -> None:
        self.client: Any = RedisCluster.from_url(
            url,
            **options,
            # The given name may be the only address that outlasts the nodes.
            dynamic_startup_nodes=False,
            require_full_coverage=False,
            # The agents try again themselves, and say that they wait.
            retry=Retry(ConstantBackoff(0.1), 1),
        )
        self._store = store
        self._url = urlsplit(url)
        self._prefix = prefix
        self._options = options
        self._servers: dict[str, Any] = {}
        self._across_slots = AcrossSlots(store.get, self._write_in_slot)

    def primaries(self) -> list[Any]:
        return list(map(self._server, self.client.get_primaries()))

    async def refuse_keys_of_one_server(self) -> None:
        if await self.client.exists(self._prefix + ABOUT):
            raise BurstwatchError(
                f"{self._store.name} has the keys {self._prefix}* of a single server, and a cluster's "
                "differ; delete them, and the workers rebuild the state from Kafka"
            )

    async def key(self, table: str) -> str:
        await self._knows_homes_of(table)
        return self._key(table)

    async def finish_writes(self, table: str) -> None:
        await self._across_slots.finish(slot_of(table, self._home))

    async def write(self, changes: Writes, guard: Guard | None) -> None:
        guards = [guard] if guard else []
        if not await self._knows_homes_of(*changes, *(one.table for one in guards)):
            raise StoreUnavailable(f"{self._store.name}: no worker has yet said where the boards go")
        if not (slots := by_slot(changes, self._home)) and not guard:
            return
        first = slot_of(guard.table, self._home) if guard else next(iter(slots))
        if slots.keys() - {first}:
            await self._across_slots.write(first, slots, *guards)
        else:
            await self._write_in_slot(slots.get(first, {}), *guards)

    async def aclose(self) -> None:
        for client in self.client, *self._servers.values():
            await client.aclose()

    async def _write_in_slot(self, changes: Writes, /, *guards: Guard) -> None:
        key = self._key(guards[0].table if guards else next(iter(changes)))
        # The client learns that a slot has moved, or has another primary, only from its own commands.
        await self.client.exists(key)
        server = self._server(self.client.get_node_from_key(key))
        await transact(server, self._key, await self._store.framed(changes), guards)

    def _server(self, node: Any) -> Any:
        """A plain client, since the cluster's cannot stream a transaction."""
        if node.name not in self._servers:
            login, at, _ = self._url.netloc.rpartition("@")
            host = f"[{node.host}]" if ":" in node.host else node.host
            url = self._url._replace(netloc=f"{login}{at}{host}:{node.port}").geturl()
            self._servers[node.name] = Redis.from_url(url, **self._options)
        return self._servers[node.name]

    async def _knows_homes_of(self, *tables: str) -> bool:
        """A command that reads a board without asking Kafka goes by what the workers have stored."""
        if self._store.homes or not any(map(board_of, tables)):
            return True
        self._store.homes = await self._store.stored_homes()
        return bool(self._store.homes)

    def _home(self, board: str) -> int:
        """Its partition on Kafka. Before the first worker there are no boards, so any will do."""
        return _hash(board) % (self._store.homes or 1)

    def _key(self, table: str) -> str:
        return f"{self._prefix}{{{slot_of(table, self._home)}}}:{table}"


@lru_cache(maxsize=1 << 16)
def _hash(board: str) -> int:
    return int(murmur2(board.encode())) & 0x7FFFFFFF

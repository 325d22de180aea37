"""What can go wrong with one Redis, or with a cluster whose primaries have a replica each."""

import shutil
import signal
import time
from contextlib import contextmanager
from pathlib import Path

from state.slots import SHARED
from tests.deployment import wait_until


class RedisFaults:
    def __init__(self, redis, chance, sit_out):
        self.redis, self.chance, self.sit_out = redis, chance, sit_out
        self.nodes = [redis]

    def restart_redis(self):
        with self._stopped(self._shard(), self.chance.choice([signal.SIGTERM, signal.SIGKILL])):
            time.sleep(self.chance.uniform(0, 4))

    def cut_redis_off(self):
        for node in self.nodes:
            node.process.send_signal(signal.SIGSTOP)
        self.sit_out()
        for node in self.nodes:
            node.process.send_signal(signal.SIGCONT)
        self._wait_until_whole()

    def fill_redis(self):
        primary, *_ = self._shard()
        assert primary.ask("CONFIG", "SET", "maxmemory", "1") == "OK"
        time.sleep(5)
        assert primary.ask("CONFIG", "SET", "maxmemory", "0") == "OK"

    def empty_redis(self):
        wait_until(lambda: self._shard()[0].ask("FLUSHALL") == "OK", "Redis to be emptied")

    def roll_redis_back(self):
        """To its files at the last call, or else to nothing."""
        shard = self._shard()
        with self._stopped(shard, signal.SIGTERM):
            for node in shard:
                data, backup, swap = (node.folder / name for name in ("appendonlydir", "backup", "swap"))
                backup.mkdir(exist_ok=True)
                for source, target in (data, swap), (backup, data), (swap, backup):
                    shutil.move(source, target)

    def _shard(self):
        """A primary, and then its replicas."""
        return self.nodes

    @contextmanager
    def _stopped(self, nodes, how):
        for node in nodes:
            node.stop(how)
        yield
        for node in nodes:
            node.start()
        self._wait_until_whole()

    def _wait_until_whole(self):
        pass


class ClusterFaults(RedisFaults):
    """Most strike one shard, so that the others are then ahead of it."""

    def __init__(self, redis, chance, sit_out, partitions):
        super().__init__(redis, chance, sit_out)
        self.nodes = redis.nodes
        self.tags = [SHARED, *map(str, range(partitions))]

    def kill_a_primary(self):
        primary, replica = self._shard()
        with self._stopped([primary], signal.SIGKILL):
            self._wait_for_promotion(replica)

    def freeze_a_primary(self):
        """It wakes in the belief that it still leads."""
        primary, replica = self._shard()
        primary.process.send_signal(signal.SIGSTOP)
        self._wait_for_promotion(replica)
        primary.process.send_signal(signal.SIGCONT)
        self._wait_until_whole()

    def move_a_slot(self):
        tag = self.chance.choice(self.tags)
        # With keys of a slot that it has given away, a restored node would wait for an operator.
        for backup in filter(Path.exists, (node.folder / "backup" for node in self.nodes)):
            shutil.rmtree(backup)
        with moving_slot(self.redis, tag) as move:
            keys = owner(self.redis, tag).ask("KEYS", f"*{{{tag}}}*").split()
            for key in self.chance.sample(keys, len(keys) // 2):
                move(key)
            time.sleep(self.chance.uniform(0, 6))
        self._wait_until_whole()

    def _shard(self):
        self._wait_until_whole()
        primary = owner(self.redis, self.chance.choice(self.tags))
        return [primary, *(node for node in self.nodes if _role(node)[2:3] == [str(primary.port)])]

    def _wait_for_promotion(self, replica):
        wait_until(lambda: _role(replica)[0] == "master", "a replica to take over")
        time.sleep(self.chance.uniform(0, 4))

    def _wait_until_whole(self):
        def is_whole():
            following = {role[2] for role in map(_role, self.nodes) if role[3:4] == ["connected"]}
            return len(following) == 3 and len({str(_primaries(node)) for node in self.nodes}) == 1

        wait_until(is_whole, "every primary to have its replica, and all nodes to agree")
        self.redis.wait_until_ready()


def owner(cluster, tag):
    """The others, and the replicas, answer MOVED."""
    return next(node for node in cluster.nodes if not node.ask("EXISTS", tag).startswith("MOVED"))


@contextmanager
def moving_slot(cluster, tag):
    """Yields a call that moves one key to the next primary. The others follow at the end."""
    source = owner(cluster, tag)
    others = [node for node in cluster.nodes if node is not source and _role(node)[0] == "master"]
    target, slot = others[0], source.ask("CLUSTER", "KEYSLOT", tag)
    source_id, target_id = (node.ask("CLUSTER", "MYID") for node in (source, target))

    def move(key):
        assert source.ask("MIGRATE", "127.0.0.1", str(target.port), key, "0", "60000") in ("OK", "NOKEY")

    assert target.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id) == "OK"
    assert source.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id) == "OK"
    yield move
    while keys := source.ask("CLUSTER", "GETKEYSINSLOT", slot, "100").split():
        for key in keys:
            move(key)
    for node in target, source, *others[1:]:
        assert node.ask("CLUSTER", "SETSLOT", slot, "NODE", target_id) == "OK"


def _role(node):
    return node.ask("ROLE").split() or [""]


def _primaries(node):
    """The id and the slots of each, as this node sees them."""
    lines = [line.split() for line in node.ask("CLUSTER", "NODES").splitlines() if "master" in line]
    return sorted((words[0], words[8:]) for words in lines)

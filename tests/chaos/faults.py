"""What can go wrong with a deployment. Each fault returns once its cause is gone."""

import json
import re
import signal
import time
from contextlib import contextmanager

from aiokafka.admin import NewPartitions

from streams.topics import POSTS
from tests.chaos.dying import STEPS
from tests.deployment import wait_until

PAST_THE_SESSION_SECONDS = 10
FATAL_STEPS = [(step, agent) for agent in ("burst", "classifier") for step in STEPS]


class Faults:
    def __init__(self, deployment, kafka, chance, outage_seconds, upgraded=()):
        self.deployment, self.kafka = deployment, kafka
        self.chance = chance
        self.outage_seconds = outage_seconds
        # From a worker's death until every partition is worked again.
        self.takeover_seconds = []
        self.fatal_steps = []
        self.loud_exits = 0
        self.leader_changes = 0
        self.upgraded = upgraded

    def scale_to(self, count):
        workers = self.deployment.workers
        if len(workers) > count:
            self.recover()
        for worker in [worker for worker in workers if not worker.is_alive]:
            # As a supervisor would. A worker may give up on a server that is down, if it says so.
            assert re.search(r"(?m)^Error: (Kafka|Redis) at", worker.log), worker.log[-3000:]
            self.loud_exits += 1
            workers.remove(worker)
        while len(workers) > count:
            worker = workers.pop(self.chance.randrange(len(workers)))
            assert worker.stop() == 0, worker.log
        while len(workers) < count:
            self.deployment.start_worker()

    def scale_up(self):
        self.scale_to(3)
        self.recover()

    def scale_down(self):
        self.scale_to(1)

    def recover(self):
        def has_recovered():
            self.scale_to(len(self.deployment.workers))
            return self.deployment.is_shared_out()

        wait_until(has_recovered, "the workers to recover")

    def kill_a_worker(self):
        """Timed, so only when another is there to take over."""
        is_timed = len(self.deployment.workers) > 1 and self.deployment.is_shared_out()
        self.deployment.workers.pop(self.chance.randrange(len(self.deployment.workers))).stop(signal.SIGKILL)
        if is_timed:
            died_at = time.monotonic()
            self.recover()
            self.takeover_seconds.append(time.monotonic() - died_at)
        self.deployment.start_worker()

    def kill_at_a_step(self, send):
        """A lone worker dies at the next step in turn. A step that it never reaches keeps its turn."""
        self.scale_to(0)
        step = FATAL_STEPS[len(self.fatal_steps) % len(FATAL_STEPS)]
        doomed = self.deployment.start_worker(launcher=("-m", "tests.chaos.dying", *step))
        send()
        wait_until(lambda: not doomed.is_alive or self.deployment.is_settled(), f"a worker to die {step}")
        if not doomed.is_alive:
            self.fatal_steps.append(step)
        assert self.deployment.workers.pop().stop(signal.SIGKILL) == -signal.SIGKILL, doomed.log

    def freeze_a_worker(self):
        zombie = self.chance.choice(self.deployment.workers)
        zombie.process.send_signal(signal.SIGSTOP)
        if len(self.deployment.workers) == 1:
            self.deployment.start_worker()
        time.sleep(PAST_THE_SESSION_SECONDS + self.chance.uniform(0, 4))
        zombie.process.send_signal(signal.SIGCONT)

    def upgrade(self):
        """One worker after another starts with what makes these boards' derived state useless."""
        word = f"unheard{self.chance.getrandbits(32)}"
        lines = [f'boards.{json.dumps(board)}.stop_words = ["{word}"]\n' for board in self.upgraded]
        (self.deployment.folder / "burstwatch.toml").write_text("".join(lines))
        self.recover()
        for _ in list(self.deployment.workers):
            worker = self.deployment.workers.pop(0)
            assert worker.stop() == 0, worker.log
            self.deployment.start_worker()

    def backfill(self):
        """The posts of this turn come two turns late."""

    def restart_kafka(self):
        """All its brokers. The last of several could not stop in good order, for want of a controller."""
        if len(self.kafka.brokers) == 1:
            self.kafka.brokers[1].stop(self.chance.choice([signal.SIGTERM, signal.SIGKILL]))
        self.kafka.stop()
        self.kafka.start()
        self._wait_for_replicas()

    def kill_a_broker(self):
        with self._leaders_moving() as (broker, moved):
            broker.stop(signal.SIGKILL)
            moved()
            broker.start()

    def restart_a_broker(self):
        """It hands its partitions over first."""
        with self._leaders_moving() as (broker, moved):
            broker.stop(signal.SIGTERM)
            moved()
            broker.start()

    def freeze_a_broker(self):
        """It wakes in the belief that it still leads."""
        with self._leaders_moving() as (broker, moved):
            broker.process.send_signal(signal.SIGSTOP)
            moved()
            broker.process.send_signal(signal.SIGCONT)

    def add_partitions(self):
        more = {self.deployment.topic(POSTS): NewPartitions(len(self.deployment.ends(POSTS)) + 1)}
        self.deployment.administer(lambda admin: admin.create_partitions(more))

    @contextmanager
    def _leaders_moving(self):
        """Yields a broker, and a call that waits until others lead for it. In the end it leads again."""
        self._wait_for_replicas()
        leaders = self.deployment.leaders()
        node = self.chance.choice(sorted(self.kafka.brokers))

        def moved():
            wait_until(lambda: not {node, -1} & set(self.deployment.leaders().values()), "new leaders")
            time.sleep(self.chance.uniform(0, 4))

        yield self.kafka.brokers[node], moved
        self._wait_for_replicas()
        self.leader_changes += 2 * list(leaders.values()).count(node)

    def _wait_for_replicas(self):
        def is_in_order(part):
            return len(part["isr"]) == len(self.kafka.brokers) and part["leader"] == part["replicas"][0]

        wait_until(
            lambda: all(map(is_in_order, self.deployment.partitions().values())),
            "all replicas to catch up, and the preferred ones to be elected",
        )

    def sit_out(self):
        time.sleep(self.outage_seconds)
        if self.outage_seconds >= 30:
            assert not any(worker.get("/readyz") for worker in self.deployment.workers)

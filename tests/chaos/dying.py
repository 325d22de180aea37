"""`python -m tests.chaos.dying STEP AGENT COMMAND...` runs burstwatch, and kills it with -9 at that step."""

import os
import signal
import sys
from contextvars import ContextVar

from redis.asyncio.connection import AbstractConnection

from agents.consumer import Consumer
from burstwatch.cli import main
from state.lease import Lease
from streams.kafka.broker import KafkaBroker
from streams.kafka.subscription import KafkaSubscription

STEPS = (
    "before publishing",
    "after publishing",
    "before storing",
    "while storing",
    "after storing",
    "after committing",
)

# The agent whose batch or checkpoint the running task is in.
acting = ContextVar("acting", default=None)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def arm(step, agent):
    def mark(name):
        method = getattr(Consumer, name)

        async def marked(self, *args):
            token = acting.set(self.name)
            try:
                return await method(self, *args)
            finally:
                acting.reset(token)

        setattr(Consumer, name, marked)

    def trap(owner, name, before, after, applies=lambda *_: True):
        method = getattr(owner, name)

        async def trapped(*args):
            is_armed = acting.get() == agent and applies(*args)
            if is_armed and step == before:
                die()
            await method(*args)
            if is_armed and step == after:
                die()

        setattr(owner, name, trapped)

    send = AbstractConnection.send_packed_command

    async def send_half(self, command, *args, **options):
        whole = b"".join(command)
        if step == "while storing" and acting.get() == agent and b"MULTI" in whole[:20]:
            await send(self, whole[: len(whole) // 2])
            die()
        await send(self, whole)

    mark("handle")
    mark("checkpoint")
    trap(KafkaBroker, "publish", *STEPS[:2], lambda _, outgoing, *__: any(outgoing.values()))
    trap(Lease, "save", "before storing", "after storing")
    trap(KafkaSubscription, "commit", None, "after committing")
    AbstractConnection.send_packed_command = send_half


if __name__ == "__main__":
    arm(*sys.argv[1:3])
    main(sys.argv[3:])

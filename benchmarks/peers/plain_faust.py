"""Counts terms and users per board and day with a faust agent and one pipeline of HINCRBY for each batch.

Usage: plain_faust.py KAFKA TOPIC POSTS REDIS. Prints the posts counted, and the CPU seconds since the first.
"""

import asyncio
import sys
import time
from collections import Counter

import faust
from redis.asyncio import Redis
from terms import day_of, terms_of


async def main(servers: str, topic: str, wanted: str, redis_url: str) -> None:
    app = faust.App(f"{topic}.faust", broker=f"kafka://{servers}", web_enabled=False, datadir=".")
    redis, done = Redis.from_url(redis_url), asyncio.Event()

    @app.agent(app.topic(topic, value_serializer="json"))
    async def count(stream: faust.Stream) -> None:
        counted, started = 0, time.process_time()
        async for posts in stream.take(1000, within=1):
            if done.is_set():
                continue
            pipeline = redis.pipeline(transaction=False)
            for post in posts:
                place = f"{post['board']}:{day_of(post)}"
                for term, more in Counter(terms_of(post)).items():
                    pipeline.hincrby(f"faust:terms:{place}", term, more)
                pipeline.hincrby(f"faust:users:{place}", post.get("author") or "", 1)
            await pipeline.execute()
            counted += len(posts)
            if counted >= int(wanted):
                print(counted, time.process_time() - started, flush=True)
                done.set()

    app.finalize()
    await app.start()
    await app.wait(done.wait())
    await app.stop()
    assert done.is_set(), "faust stopped early"


asyncio.run(main(*sys.argv[1:]))

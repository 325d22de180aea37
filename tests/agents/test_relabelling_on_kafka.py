import asyncio
from itertools import groupby
from random import Random

import msgspec
from aiokafka import AIOKafkaConsumer

from burstwatch.runtime.running import clustered
from burstwatch.settings import Settings
from detection.messages import Event
from detection.records import DAY, HOUR, Post
from streams.topics import POSTS

START = 20_000 * DAY
FLOOD_DAY, DAYS = 10, 36


def flood_then_weeks_of_talk():
    random, posts = Random(1), []

    def write(at, title=""):
        number = len(posts)
        text = " ".join(f"zq{random.randrange(3000)}x" for _ in range(8))
        posts.append(Post(str(number), "town", at, text, title or text[:20], str(number), f"user{number}"))

    for day in range(DAYS):
        for hour in range(24):
            write(START + day * DAY + hour * HOUR)
        if day >= FLOOD_DAY:
            for turn in range(30 if day == FLOOD_DAY else random.randint(3, 5)):
                write(START + day * DAY + 9 * HOUR + 300 * turn, "Riverside dam collapse: flood, evacuation")
    return sorted(posts, key=lambda post: post.created_at)


async def test_a_spike_that_simmers_for_weeks_is_relabelled(kafka_address, redis_url, prefix):
    events = []
    async with clustered(
        Settings(kafka=kafka_address, redis=redis_url, prefix=prefix, partitions=1)
    ) as pipeline:

        async def send_and_listen():
            await pipeline.broker.publish({POSTS: flood_then_weeks_of_talk()})
            listener = AIOKafkaConsumer(
                f"{prefix}.events", bootstrap_servers=kafka_address, auto_offset_reset="earliest"
            )
            async with asyncio.timeout(120), listener:
                async for record in listener:
                    events.append(msgspec.json.decode(record.value, type=Event))
                    if events[-1].at.timestamp() >= START + (DAYS - 1) * DAY:
                        return

        await pipeline.run(send_and_listen)

    events = [event for event in events if "Riverside" in event.headline]
    assert len({event.topic_id for event in events}) == 1
    assert [kind for kind, _ in groupby(event.type for event in events)][-2:] == ["emergency", "popular"]
    alert = next(event for event in events if event.type == "emergency")
    change = [event for event in events if event.relabel][-1]
    assert alert.at.timestamp() <= START + FLOOD_DAY * DAY + 9 * HOUR + 600
    assert change.relabel.previous == "emergency"
    assert "lasting subject" in change.relabel.reason
    assert 7 <= len(change.series.values) <= 21

"""Posts flow while faults strike. In the end nothing may differ from an undisturbed run.

`make chaos` runs it at full size, on three brokers and a Redis Cluster, or with `REDIS=single` on one Redis.
"""

import heapq
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import attrgetter

from msgspec.structs import replace

from burstwatch.demo.chatter import BOARDS
from burstwatch.demo.stories import forum
from detection.records import DAY, Post, Tick
from scripts.services import KafkaCluster, Redis, RedisCluster
from streams.codec import encode_record
from streams.topics import DEAD_LETTERS, EVENTS
from tests.chaos.faults import Faults
from tests.chaos.redis_faults import ClusterFaults, RedisFaults
from tests.deployment import Deployment, miscounted, undisturbed, wait_until

PRESENT = 20_000 * DAY
SHORT = [
    "kill_at_a_step",
    "backfill",
    "scale_up",
    "upgrade",
    "fill_redis",
    "add_partitions",
    "empty_redis",
    "freeze_a_worker",
    "restart_redis",
    "restart_kafka",
]
FULL = {
    "kill_a_worker": 30,
    "kill_at_a_step": 15,
    "freeze_a_worker": 10,
    "scale_up": 16,
    "scale_down": 8,
    "restart_kafka": 3,
    "kill_a_broker": 8,
    "restart_a_broker": 6,
    "freeze_a_broker": 4,
    "add_partitions": 3,
    "restart_redis": 8,
    "cut_redis_off": 2,
    "fill_redis": 4,
    "empty_redis": 3,
    "roll_redis_back": 4,
    "upgrade": 8,
    "backfill": 8,
}
OF_A_CLUSTER = {"kill_a_primary": 6, "freeze_a_primary": 4, "move_a_slot": 6}
# A broker that is back is soon elected to lead its partitions again.
THREE_BROKERS = {"min.insync.replicas": "2", "leader.imbalance.check.interval.seconds": "3"}
# Their posts come in order, so the rebuild of an upgrade gives just the state that they had.
ORDERLY = [f"{board.name}/0 {{ü}}:*" for board in BOARDS]
BAD = [b"not JSON", b'{"id": "x", "board": "b", "created_at": "2099-01-01", "text": "from the future"}']


def forums(count, posts_a_day, seed):
    """Each has its own stories and names, and one more board falls silent just before midnight."""

    def renamed(number):
        for post in forum(
            PRESENT - number * DAY, PRESENT + 12 * DAY, posts_a_day=posts_a_day, seed=seed + number
        ):
            yield replace(post, board=f"{post.board}/{number} {{ü}}:*")

    silent = [Post("1", "silent", PRESENT - 30 * DAY - 1, "last words", author="ann")]
    return list(heapq.merge(silent, *map(renamed, range(count)), key=attrgetter("created_at")))


def send_like_anyone(deployment, posts, chance):
    """In a few parts, some shuffled and some sent twice, each with its own partitioner and compression."""
    size = len(posts) // 4 + 1
    for start in range(0, len(posts), size):
        messages = [(post.board, encode_record(post)) for post in posts[start : start + size]]
        deployment.send([message for message in messages if message[0] in ORDERLY], placing="home")
        messages = [message for message in messages if message[0] not in ORDERLY]
        if chance.random() < 0.1:
            chance.shuffle(messages)
        messages += messages[: chance.choice([0, 0, size // 3])]
        deployment.send(
            messages,
            placing=chance.choice(["java", "java", "librdkafka", "no key"]),
            compression=chance.choice([None, "gzip", "lz4", "snappy", "zstd"]),
        )
        time.sleep(chance.uniform(0, 0.5))


def test_nothing_is_lost_or_counted_twice(request, new_server, tmp_path):
    is_full, seed = request.config.getoption("--full-size"), request.config.getoption("--seed")
    chance = random.Random(seed)
    store = request.config.getoption("--redis") if is_full else "single"
    program, is_cluster = "valkey-server" if "valkey" in store else "redis-server", "cluster" in store
    kinds = FULL | OF_A_CLUSTER if is_cluster else FULL
    size = request.config.getoption("--faults") or sum(kinds.values())
    rounds = -(-size // sum(kinds.values()))
    plan = (
        chance.sample(list(kinds), size, counts=[count * rounds for count in kinds.values()])
        if is_full
        else SHORT
    )
    if named := request.config.getoption("--plan"):
        plan = named.split(",")
        size = len(plan)
    posts = forums(max(2, min(8, size // 15)), 3000, seed) if is_full else forums(2, 400, seed)
    share = len(posts) // len(plan) + 1
    parts = [posts[start : start + share] for start in range(0, share * len(plan), share)]
    for number in (number for number, fault in enumerate(plan[:-3]) if fault == "backfill"):
        parts[number + 2] += [post for post in parts[number] if post.board not in ORDERLY]
        parts[number] = [post for post in parts[number] if post.board in ORDERLY]

    with (
        new_server(KafkaCluster, *((3, THREE_BROKERS) if is_full else (1,))) as kafka,
        new_server(*((RedisCluster, 1) if is_cluster else (Redis,)), program=program) as redis,
        Deployment(tmp_path, kafka.address, redis.url, "chaos", partitions=6) as deployment,
        ThreadPoolExecutor(1) as producer,
    ):
        # Too little for all the boards, so that faults also meet boards that wait in the store.
        deployment.variables["BURSTWATCH_MEMORY_MB"] = "400" if is_full else "6"
        faults = Faults(deployment, kafka, chance, outage_seconds=60, upgraded=ORDERLY)
        of_redis = (
            ClusterFaults(redis, chance, faults.sit_out, deployment.settings.partitions)
            if is_cluster
            else RedisFaults(redis, chance, faults.sit_out)
        )
        deployment.send([("b", payload) for payload in BAD])
        for number, fault in enumerate(plan):
            print(f"{time.strftime('%X')} {number + 1}/{len(plan)} {fault}", flush=True)
            send = partial(send_like_anyone, deployment, parts[number], random.Random(chance.random()))
            if fault == "kill_at_a_step":
                faults.kill_at_a_step(send)
                faults.scale_to(2 if is_full else 1)
                continue
            faults.scale_to(len(deployment.workers) or 1)
            # Some faults strike while the workers still recover from the last.
            if is_full and (fault == "kill_a_worker" or chance.random() < 0.5):
                faults.recover()
            sending = producer.submit(send)
            time.sleep(chance.uniform(0, 2))
            getattr(faults if hasattr(faults, fault) else of_redis, fault)()
            sending.result()

        faults.recover()
        wait_until(
            lambda: any(
                type(record) is Tick and record.board == "silent" for record in deployment.home_log()
            ),
            "the silent board to get its tick",
        )
        log = []
        while True:
            deployment.settle()
            earlier, log = log, deployment.home_log()
            if len(earlier) == len(log):
                break
            events, counts = deployment.results({post.board for post in posts})
        published = len(deployment.messages(EVENTS))
        letters = {
            (one["position"], one["reason"].partition(":")[0]) for one in deployment.messages(DEAD_LETTERS)
        }
        faults.scale_to(0)

    expected_events, expected_counts = undisturbed(log)
    original_counts = undisturbed(posts)[1]
    lost, twice = miscounted(counts, original_counts)
    distinct = sum(map(len, events.values()))
    print(f"seed {seed}: {len(plan)} faults, {len(posts):,} posts, {lost} lost, {twice} counted twice")
    print(f"{distinct:,} events, {published - distinct:,} repeats, as replayed: {events == expected_events}")
    print(f"killed at: {faults.fatal_steps}; exits while a server was down: {faults.loud_exits}")
    print(f"changes of a partition's leader: {faults.leader_changes}")
    print(f"takeovers in seconds: {sorted(round(seconds, 1) for seconds in faults.takeover_seconds)}")
    assert (lost, twice) == (0, 0)
    assert counts == expected_counts == original_counts
    assert events == expected_events
    assert distinct > 50
    assert Counter(reason for _, reason in letters) == {"not_json": 1, "future": 1}

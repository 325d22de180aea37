"""The topics that burstwatch keeps on Kafka, whether it creates them or someone else has."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    CoordinatorNotAvailableError,
    GroupAuthorizationFailedError,
    TopicAlreadyExistsError,
    for_code,
)

from detection.errors import BurstwatchError
from streams.kafka.cluster import Cluster
from streams.topics import POSTS, STREAMS

DAY_MS = 86_400_000
# Kafka's own default is one, with which every broker that stops takes partitions with it.
REPLICAS = 3


@dataclass
class Plan:
    """The number of homes must outlive Redis and must not follow partitions that are added later.

    So it is kept in the name of an empty topic, the marker, where that can be created.
    """

    homes: int
    marker: str
    replicas: int
    # The fewest replicas of a partition, for each stream's topic that exists.
    present: dict[str, int]
    missing: list[NewTopic]


async def create_topics(cluster: Cluster, stored_homes: int = 0) -> int:
    """Creates the topics that are missing, and returns the number of home partitions."""
    async with cluster.admin() as admin:
        plan = await _plan(admin, cluster, stored_homes)
        await _create(admin, plan, validate_only=False)
        return plan.homes


async def dry_run(cluster: Cluster, stored_homes: int = 0) -> tuple[Plan, list[str]]:
    """Creates nothing. Raises what would stop a worker or lose posts, and returns the lesser faults."""
    async with cluster.admin() as admin:
        plan = await _plan(admin, cluster, stored_homes)
        is_marked = await _create(admin, plan, validate_only=True)
        await _try_group(admin, cluster)
        configs = await _configs(admin, plan)
    for topic, config in configs.items():
        if "compact" in config.get("cleanup.policy", ""):
            raise BurstwatchError(
                f"the topic {topic} is compacted, which keeps only each board's last record; "
                "set its cleanup.policy to delete"
            )
    warnings = []
    if few := sorted(topic for topic, replicas in plan.present.items() if replicas < plan.replicas):
        warnings.append(
            f"fewer than {plan.replicas} replicas, so a lost broker may lose records: {', '.join(few)}; "
            "add replicas with kafka-reassign-partitions.sh, or set `kafka_replicas`"
        )
    if configs.get(cluster.topic(POSTS), {}).get("message.timestamp.type") == "CreateTime":
        warnings.append(
            f"{cluster.topic(POSTS)} trusts its producers' clocks; "
            "set its message.timestamp.type to LogAppendTime"
        )
    if not is_marked:
        warnings.append(
            f"the empty topic {plan.marker} cannot be created, so only Redis remembers where boards belong; "
            "have it created before anyone adds partitions"
        )
    return plan, warnings


async def _plan(admin: AIOKafkaAdminClient, cluster: Cluster, stored_homes: int) -> Plan:
    partitions = {topic["topic"]: topic["partitions"] for topic in await admin.describe_topics()}
    marker = f"{cluster.prefix}.homes-"
    endings = [name.removeprefix(marker) for name in partitions if name.startswith(marker)]
    if marked := [int(ending) for ending in endings if ending.isdecimal()]:
        homes = min(marked)
    elif cluster.topic(POSTS) in partitions:
        homes = stored_homes or len(partitions[cluster.topic(POSTS)])
    else:
        homes = cluster.partitions
    replicas = cluster.replicas or min(REPLICAS, len((await admin.describe_cluster())["brokers"]))
    plan = Plan(homes, f"{marker}{homes}", replicas, {}, [])
    for stream in STREAMS:
        name, size = cluster.topic(stream), homes if stream.sharded else 1
        if name not in partitions:
            configs = {
                "retention.ms": str(cluster.retention_days * DAY_MS),
                "cleanup.policy": "delete",
                # A post's date is checked against its arrival, which producers must not be able to choose.
                "message.timestamp.type": "LogAppendTime" if stream is POSTS else "CreateTime",
            }
            plan.missing.append(NewTopic(name, size, replicas, topic_configs=configs))
        elif len(partitions[name]) < size:
            raise BurstwatchError(f"the topic {name} needs at least {homes} partitions")
        else:
            plan.present[name] = min(len(partition["replicas"]) for partition in partitions[name])
    if not marked:
        plan.missing.append(NewTopic(plan.marker, 1, replicas))
    return plan


async def _create(admin: AIOKafkaAdminClient, plan: Plan, *, validate_only: bool) -> bool:
    """Returns whether there is a marker then."""
    if not plan.missing:
        return True
    reply = await admin.create_topics(plan.missing, validate_only=validate_only)
    refusals = {
        name: message or for_code(code).message
        for name, code, message in reply.topic_errors
        if code and for_code(code) is not TopicAlreadyExistsError
    }
    if needed := [topic for topic in plan.missing if topic.name in refusals and topic.name != plan.marker]:
        sizes = ", ".join(f"{topic.name} ({topic.num_partitions})" for topic in needed)
        raise BurstwatchError(
            f"cannot create the topic {needed[0].name}: {refusals[needed[0].name].rstrip('.')}. "
            f"These must exist with so many partitions, and this account must be able to see them: {sizes}"
        )
    return not refusals


async def _try_group(admin: AIOKafkaAdminClient, cluster: Cluster) -> None:
    try:
        await admin.find_coordinator(cluster.group("burst"))
    except GroupAuthorizationFailedError:
        raise BurstwatchError(
            f"this account may not use the consumer groups {cluster.group('*')} on Kafka"
        ) from None
    except CoordinatorNotAvailableError:
        # A new cluster has none until it is first asked.
        pass


async def _configs(admin: AIOKafkaAdminClient, plan: Plan) -> dict[str, Mapping[str, Any]]:
    """Empty for a topic whose settings this account may not see."""
    replies = await admin.describe_configs(
        [ConfigResource(ConfigResourceType.TOPIC, topic) for topic in plan.present]
    )
    return {
        topic: {name: value for name, value, *_ in entries}
        for reply in replies
        for _code, _message, _type, topic, entries in reply.resources
    }

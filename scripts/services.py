#!/usr/bin/env python3
"""Real Redis and Apache Kafka on free loopback ports, for tests and for trying things out.

    python3 scripts/services.py [--brokers 3] [--redis-cluster]

prints the variables that point burstwatch at them, and stops all on Ctrl-C. It needs `redis-server`, Java 17
and, the first time, Maven, which fetches the broker from Maven Central.
"""

import argparse
import base64
import ctypes
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

POM = Path(__file__).with_name("kafka-pom.xml")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "burstwatch")
START_SECONDS = 180
PR_SET_PDEATHSIG = 1


class Unavailable(Exception):
    """This machine cannot run the server. The message says what it lacks."""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def die_with_parent() -> None:
    """For `preexec_fn`, so that a killed test run leaves nothing behind."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


class Server:
    """It can be stopped and started again, with the same port and data."""

    ready_line: str
    command: list[str]

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def launch(self) -> None:
        with (self.folder / "log").open("wb") as output:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=die_with_parent,
            )

    def wait_until_ready(self) -> None:
        assert self.process
        deadline = time.monotonic() + START_SECONDS
        while self.ready_line not in (written := (self.folder / "log").read_text(errors="replace")):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{type(self).__name__} did not start:\n{written[-3000:]}")
            time.sleep(0.1)

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()


class Redis(Server):
    """With the persistence of docker-compose.yml."""

    ready_line = "Ready to accept connections"

    def __init__(self, folder: Path, options: Sequence[str] = (), program: str = "redis-server") -> None:
        super().__init__(folder)
        self.url = f"redis://127.0.0.1:{self.port}"
        self.command = [
            _program(program),
            *("--bind", "127.0.0.1", "--port", str(self.port)),
            *("--appendonly", "yes", "--save", "", "--maxmemory-policy", "noeviction"),
            *options,
        ]

    def ask(self, *arguments: str) -> str:
        """What `redis-cli` prints."""
        command = [_program("redis-cli"), "-p", str(self.port), *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()


class RedisCluster:
    """Three primaries, each with `replicas` replicas. The nodes can be stopped one by one."""

    def __init__(
        self, folder: Path, replicas: int = 0, options: Sequence[str] = (), program: str = "redis-server"
    ) -> None:
        def node(number: int) -> Redis:
            cluster = ["--cluster-enabled", "yes", "--cluster-port", str(free_port())]
            quick = ["--cluster-node-timeout", "4000", "--repl-diskless-sync-delay", "0"]
            return Redis(folder / str(number), [*cluster, *quick, *options], program)

        self.nodes = [node(number) for number in range(3 * (1 + replicas))]
        self.url = self.nodes[0].url
        self._replicas = replicas

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not all("cluster_state:ok" in node.ask("CLUSTER", "INFO") for node in self.nodes):
            if time.monotonic() > deadline:
                raise RuntimeError(
                    f"the Redis Cluster did not form:\n{self.nodes[0].ask('CLUSTER', 'NODES')}"
                )
            time.sleep(0.1)

    def __enter__(self) -> Self:
        for node in self.nodes:
            node.start()
        addresses = [f"127.0.0.1:{node.port}" for node in self.nodes]
        self.nodes[0].ask(
            "--cluster", "create", *addresses, "--cluster-replicas", str(self._replicas), "--cluster-yes"
        )
        self.wait_until_ready()
        return self

    def __exit__(self, *_error: object) -> None:
        for node in self.nodes:
            node.stop()


class Quorum:
    """What the nodes of one Kafka cluster must agree on. Each is a broker and a controller."""

    def __init__(self, size: int) -> None:
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self.controllers = {node: f"127.0.0.1:{free_port()}" for node in range(1, size + 1)}


class Kafka(Server):
    """One node in KRaft mode. `listeners` adds a port for each named security protocol."""

    ready_line = "Kafka Server started"

    def __init__(
        self,
        folder: Path,
        listeners: Sequence[str] = (),
        properties: Mapping[str, str] = {},
        format_options: Sequence[str] = (),
        quorum: Quorum | None = None,
        node: int = 1,
    ) -> None:
        super().__init__(folder)
        quorum = quorum or Quorum(1)
        size = len(quorum.controllers)
        java = [
            _program("java"),
            f"-Xmx{512 if size == 1 else 256}m",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
        ]
        java += ["-cp", str(kafka_jars() / "*")]
        self.address = f"127.0.0.1:{self.port}"
        self.addresses = {"PLAINTEXT": self.address} | {
            name: f"127.0.0.1:{free_port()}" for name in listeners
        }
        controller = quorum.controllers[node]
        advertised = ",".join(f"{name}://{address}" for name, address in self.addresses.items())
        protocols = ",".join(f"{name}:{name}" for name in self.addresses)
        settings = {
            "process.roles": "broker,controller",
            "node.id": str(node),
            "controller.quorum.voters": ",".join(f"{one}@{at}" for one, at in quorum.controllers.items()),
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{advertised},CONTROLLER://{controller}",
            "advertised.listeners": advertised,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": str(size),
            "offsets.topic.num.partitions": "1",
            "transaction.state.log.replication.factor": str(size),
            "transaction.state.log.min.isr": "1",
            "group.initial.rebalance.delay.ms": "0",
            "log.cleaner.dedupe.buffer.size": str(8 << 20),
            **properties,
        }
        (folder / "server.properties").write_text(
            "".join(f"{key}={text}\n" for key, text in settings.items())
        )
        formatting = ["format", f"--cluster-id={quorum.cluster_id}", "--config=server.properties"]
        formatting += format_options
        _run([*java, "kafka.tools.StorageTool", *formatting], folder, "Kafka needs Java 17 or later")
        self.command = [*java, "kafka.Kafka", "server.properties"]


class KafkaCluster:
    """Nodes that can be stopped one by one. `address` lists them all."""

    def __init__(self, folder: Path, size: int, properties: Mapping[str, str] = {}) -> None:
        quorum = Quorum(size)
        self.brokers = {
            node: Kafka(folder / str(node), properties=properties, quorum=quorum, node=node)
            for node in quorum.controllers
        }
        self.address = ",".join(broker.address for broker in self.brokers.values())

    def start(self) -> None:
        # None is ready until most of them run.
        for broker in self.brokers.values():
            broker.launch()
        for broker in self.brokers.values():
            broker.wait_until_ready()

    def stop(self) -> None:
        for broker in self.brokers.values():
            broker.stop()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()


def kafka_jars(pom: Path = POM) -> Path:
    """The folder with the jars that the POM names, which Maven fetches the first time."""
    jars = CACHE / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    if not jars.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            fetch = [
                "-q",
                "-B",
                "-f",
                str(pom),
                "dependency:copy-dependencies",
                f"-DoutputDirectory={scratch}/jars",
            ]
            _run([_program("mvn"), *fetch], Path(scratch), "Maven could not fetch Kafka")
            if not jars.exists():
                Path(scratch, "jars").rename(jars)
    return jars


def _program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise Unavailable(f"`{name}` is not installed")


def _run(command: list[str], folder: Path, failure: str) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise Unavailable(f"{failure}: {(result.stdout + result.stderr).strip()[:500]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=1, help="how many Kafka brokers")
    parser.add_argument("--redis-cluster", action="store_true", help="make Redis a cluster of three")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="burstwatch-") as folder,
            (RedisCluster if arguments.redis_cluster else Redis)(Path(folder, "redis")) as redis,
            KafkaCluster(Path(folder, "kafka"), arguments.brokers) as kafka,
        ):
            print(f"export BURSTWATCH_KAFKA={kafka.address} BURSTWATCH_REDIS={redis.url}", flush=True)
            signal.pause()
    except Unavailable as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()

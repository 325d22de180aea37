#!/usr/bin/env python3
"""Real Redis and Apache Kafka on free loopback ports, for tests and for trying things out.

    python3 scripts/services.py

prints the variables that point burstwatch at them, and stops both on Ctrl-C. It needs `redis-server`, Java 17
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
        log = self.folder / "log"
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=die_with_parent,
            )
        deadline = time.monotonic() + START_SECONDS
        while self.ready_line not in (written := log.read_text(errors="replace")):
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

    def __init__(self, folder: Path, options: Sequence[str] = ()) -> None:
        super().__init__(folder)
        self.url = f"redis://127.0.0.1:{self.port}"
        self.command = [
            _program("redis-server"),
            *("--bind", "127.0.0.1", "--port", str(self.port)),
            *("--appendonly", "yes", "--save", "", "--maxmemory-policy", "noeviction"),
            *options,
        ]


class Kafka(Server):
    """One node in KRaft mode. `listeners` adds a port for each named security protocol."""

    ready_line = "Kafka Server started"

    def __init__(
        self,
        folder: Path,
        listeners: Sequence[str] = (),
        properties: Mapping[str, str] = {},
        format_options: Sequence[str] = (),
    ) -> None:
        super().__init__(folder)
        java = [_program("java"), "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        java += ["-cp", str(kafka_jars() / "*")]
        self.address = f"127.0.0.1:{self.port}"
        self.addresses = {"PLAINTEXT": self.address} | {
            name: f"127.0.0.1:{free_port()}" for name in listeners
        }
        controller = f"127.0.0.1:{free_port()}"
        advertised = ",".join(f"{name}://{address}" for name, address in self.addresses.items())
        protocols = ",".join(f"{name}:{name}" for name in self.addresses)
        settings = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{advertised},CONTROLLER://{controller}",
            "advertised.listeners": advertised,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": "1",
            "offsets.topic.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "group.initial.rebalance.delay.ms": "0",
            "log.cleaner.dedupe.buffer.size": str(8 << 20),
            **properties,
        }
        (folder / "server.properties").write_text(
            "".join(f"{key}={text}\n" for key, text in settings.items())
        )
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        formatting = ["format", f"--cluster-id={cluster_id}", "--config=server.properties", *format_options]
        _run([*java, "kafka.tools.StorageTool", *formatting], folder, "Kafka needs Java 17 or later")
        self.command = [*java, "kafka.Kafka", "server.properties"]


def kafka_jars() -> Path:
    jars = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    if not jars.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            fetch = [
                "-q",
                "-B",
                "-f",
                str(POM),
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
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="burstwatch-") as folder,
            Redis(Path(folder, "redis")) as redis,
            Kafka(Path(folder, "kafka")) as kafka,
        ):
            print(f"export BURSTWATCH_KAFKA={kafka.address} BURSTWATCH_REDIS={redis.url}", flush=True)
            signal.pause()
    except Unavailable as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()

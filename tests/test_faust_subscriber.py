"""The faust app of docs/messages.md, run as a user would."""

import re
import subprocess
import sys

from burstwatch.runtime.servers import open_kafka
from burstwatch.settings import Settings
from scripts.services import die_with_parent
from streams.topics import EVENTS
from tests.agents.notifier.events import event
from tests.deployment import ROOT, wait_until


async def test_a_users_faust_app_hears_of_emergencies(tmp_path, kafka_address, prefix):
    outage = event("outage", board="help")
    async with open_kafka(Settings(kafka=kafka_address, prefix=prefix, partitions=1)) as broker:
        await broker.publish({EVENTS: [event("chatter", "general", board="town"), outage]})

    _, program = re.findall(r"```python\n(.*?)```", (ROOT / "docs/messages.md").read_text(), re.DOTALL)
    program = program.replace("127.0.0.1:9092", kafka_address).replace("burstwatch.", f"{prefix}.")
    (tmp_path / "emergencies.py").write_text(program)
    printed = run_until(f"help: {outage.headline}", tmp_path)
    assert "town" not in printed


def run_until(line, folder):
    output, command = folder / "output", [sys.executable, "emergencies.py", "worker", "--without-web"]
    with (
        output.open("w") as file,
        subprocess.Popen(command, cwd=folder, stderr=file, preexec_fn=die_with_parent) as app,
    ):
        try:
            wait_until(lambda: line in output.read_text() or app.poll() is not None, "the app to print", 60)
            assert app.poll() is None
        finally:
            app.kill()
    return output.read_text()

import json
import os
import subprocess
import sys

from state.boards import board_names
from tests.deployment import Deployment, wait_until

SPEAKER = """
import logging, warnings
from burstwatch.runtime import logs
from burstwatch import terminal
from burstwatch.settings import load_settings

logs.log_to_stderr(load_settings())
logging.getLogger("agents").info("unheard")
logging.getLogger("agents").warning("board %s", "a\\n\\x1b[2Jb")
terminal.note("a note")
warnings.warn("of a library")
raise ValueError("unforeseen")
"""


def run(*arguments, **variables):
    variables = {f"BURSTWATCH_{name.upper()}": text for name, text in variables.items()}
    result = subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    return result.returncode, [json.loads(line) for line in result.stderr.splitlines()]


def test_all_on_standard_error_is_a_line_of_json_from_the_chosen_level_up():
    code, lines = run("-c", SPEAKER, log_format="json", log_level="warning")
    assert (code, [line["level"] for line in lines]) == (1, [*["warning"] * 3, "critical"])
    assert [line["message"] for line in lines[:2]] == ["board a\n\x1b[2Jb", "a note"]
    assert lines[-1]["exception"].endswith("ValueError: unforeseen")


def test_the_error_that_ends_a_command_is_json_too(closed_address):
    code, [line] = run("-m", "burstwatch", "tail", log_format="json", kafka=closed_address)
    assert (code, line["level"], line["message"].startswith("Kafka at")) == (1, "error", True)


def test_a_worker_on_a_redis_cluster_reads_a_producers_own_names_and_logs_what_it_cannot(
    tmp_path, kafka_address, redis_cluster, prefix
):
    posts = [{"post_id": 1, "forum": "help", "timestamp": 1.7e9, key: "down"} for key in ("Beitrag", "other")]
    with Deployment(tmp_path, kafka_address, redis_cluster.url, prefix, partitions=2) as deployment:
        deployment.variables |= {"BURSTWATCH_LOG_FORMAT": "json", "BURSTWATCH_FIELDS_TEXT": "Beitrag"}
        deployment.send([("help", json.dumps(post).encode()) for post in [posts[0], *[posts[1]] * 100]])
        worker = deployment.start_worker()
        wait_until(lambda: "dead letters" in worker.log, "the log to tell")
        assert worker.stop() == 0
        assert deployment.stored(board_names) == ["help"]
    messages = [json.loads(line)["message"] for line in worker.log.splitlines()]
    [told] = [message for message in messages if message.startswith("dead letters")]
    assert "no text column among ['post_id', 'forum', 'timestamp', 'other'" in told

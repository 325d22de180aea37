"""On a state file. test_worker.py has it on Kafka."""

import pytest
from click.testing import CliRunner

from burstwatch.cli import main
from detection.messages import Evidence, utc
from detection.records import Post
from state.boards import board_names
from state.events import find_topic
from state.live_from import read_live_from, write_live_from
from streams.topics import TOPICS
from tests.agents.test_history import lived
from tests.embedded import Embedded


@pytest.fixture
def watch(tmp_path):
    watch = Embedded(tmp_path / "state.sqlite")
    watch.play(
        [Post(name, board, 1e9, "words", author=name) for board in "ab" for name in ("annika", board * 9)]
    )
    return watch


def forget(watch, *arguments, answer="y"):
    return CliRunner().invoke(main, ["forget", "--state", str(watch.path), *arguments], input=answer)


def test_erases_an_author_and_then_a_board(watch, caplog):
    assert b"aaaaaaaaa" in watch.path.read_bytes()
    assert forget(watch, "a", "--author", "aaaaaaaaa").exit_code == 0
    assert b"aaaaaaaaa" not in watch.path.read_bytes()
    assert watch.look(board_names) == ["a", "b"]

    watch.look(lambda store: write_live_from(store, {"a": 1.0, "b": 1.0}))
    assert forget(watch, "b").exit_code == 0
    assert watch.look(lambda store: read_live_from(store, "ab")) == {"a": 1.0}
    assert watch.look(board_names) == ["a"]
    assert caplog.text.count("erased the whole board") == caplog.text.count("whole board 'b'") == 1


@pytest.mark.parametrize(
    ("arguments", "answer", "complaint"),
    [
        (["a"], "n", "Aborted"),
        (["a", "--author", ""], "y", "empty"),
        (["A"], "y", "holds no board 'A'"),
        (["a", "--author", "x" * 513], "y", "over 512"),
    ],
)
def test_erases_nothing_when_in_doubt(watch, arguments, answer, complaint):
    result = forget(watch, *arguments, answer=answer)

    assert result.exit_code != 0
    assert complaint in result.output
    assert watch.look(board_names) == ["a", "b"]


def test_a_named_file_beats_a_cluster_in_the_environment(watch, monkeypatch):
    monkeypatch.setenv("BURSTWATCH_KAFKA", "no-port")

    result = forget(watch, "b")

    assert f"in {watch.path}?" in result.output
    assert watch.look(board_names) == ["a"]


def test_a_name_that_matches_nobody_says_so(watch):
    result = forget(watch, "a", "--author", "Annika")
    assert result.exit_code == 1
    assert "nobody called 'Annika' has posted on 'a'" in result.stderr


@pytest.mark.parametrize("arguments", [["b", "--author", "gone"], ["expired"]])
def test_erases_what_only_the_history_still_holds(watch, arguments):
    evidence = [Evidence("1", None, "gone", utc(0), None, "Long ago")]

    async def close_a_topic(watch):
        await watch.broker.publish({TOPICS: [lived("t", board=arguments[0], evidence=evidence)]})
        await watch.broker.drain()

    watch.run(close_a_topic)
    assert watch.look(lambda store: find_topic(store, "t")).event.evidence
    assert forget(watch, *arguments).exit_code == 0
    found = watch.look(lambda store: find_topic(store, "t"))
    assert not (found and found.event.evidence)

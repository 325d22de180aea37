import re

import msgspec
import pytest

from detection.errors import BurstwatchError
from streams.formats.names import board_at
from streams.sources.settings import SourceSettings, is_source, source_at

URL = "https://forum.example.org"


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({"url": URL, "intervall": 5}, "unknown field `intervall`"),
        ({"url": URL, "interval_seconds": 0}, "interval_seconds"),
        ({"url": "forum.example.org"}, "https://"),
        ({"url": "file:///posts"}, "https://"),
        ({"url": "https://forum.example.org:port"}, "https://"),
        ({"url": URL, "private_categories": ["staff"]}, "needs `api_key`"),
        ({"url": URL, "kind": "feed", "api_key": "k"}, "Discourse only"),
        ({"url": URL, "search_url": URL}, "hackernews"),
        ({"url": "hn", "kind": "feed"}, "hackernews"),
    ],
)
def test_a_wrong_setting_is_refused(entry, complaint):
    with pytest.raises(msgspec.ValidationError, match=complaint):
        msgspec.convert(entry, SourceSettings)


def test_names_tell_sources_apart():
    assert source_at("hn").name == source_at("https://news.ycombinator.com/").name == "hackernews"
    assert source_at(f"{URL}/").name == "forum.example.org"
    assert source_at(f"{URL}/feed.php?f=1").name != source_at(f"{URL}/feed.php?f=2").name
    assert [is_source(argument) for argument in ("hn", URL, "posts.csv", "-")] == [True, True, False, False]


@pytest.mark.parametrize("token", ["k3Jq8ZpW1xY7vB2nM5cL", "123e4567-e89b-12d3-a456-426614174000"])
def test_a_token_in_the_path_is_in_no_name(token):
    url = f"{URL}/announcements-and-releases-2024/{token}.rss"
    for name in source_at(url).name, board_at(url):
        assert re.fullmatch(r"forum.example.org/announcements-and-releases-2024/~\w{6}.rss", name)


def test_the_key_can_come_from_the_environment(monkeypatch):
    settings = SourceSettings(url=URL, api_key_env="FORUM_KEY")
    monkeypatch.delenv("FORUM_KEY", raising=False)
    with pytest.raises(BurstwatchError, match="not set"):
        settings.key()
    monkeypatch.setenv("FORUM_KEY", "k\n")
    assert settings.key() == "k"

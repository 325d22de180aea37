from pathlib import Path

import pytest

from burstwatch.settings import Settings, load_settings
from detection.errors import BurstwatchError
from detection.settings import BoardSettings, PaperSettings


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text=None, flags=None, **environ):
        if text is not None:
            (tmp_path / "burstwatch.toml").write_text(text)
        return load_settings(None, flags, environ)

    return load


def test_the_defaults_need_no_file_and_stay_on_loopback(load):
    settings = load()
    assert settings.of("any") == BoardSettings()
    assert (settings.kafka, settings.address) == (None, ("127.0.0.1", 6066))


def test_flags_beat_variables_and_variables_beat_the_file(load):
    settings = load(
        'kafka = "file"\nredis = "file"\nprefix = "file"',
        {"kafka": "flag", "redis": None},
        BURSTWATCH_KAFKA="variable",
        BURSTWATCH_REDIS="variable",
        BURSTWATCH_PREFIX="",
    )
    assert (settings.kafka, settings.redis, settings.prefix) == ("flag", "variable", "file")


def test_variables_reach_numbers_switches_lists_and_sections(load):
    settings = load(
        BURSTWATCH_PARTITIONS="3",
        BURSTWATCH_KAFKA_TLS="true",
        BURSTWATCH_STOP_WORDS="bump, lol",
        BURSTWATCH_PAPER_ALPHA="0.5",
    )
    assert (settings.partitions, settings.kafka_tls) == (3, True)
    assert (settings.stop_words, settings.paper.alpha) == (("bump", "lol"), 0.5)


def test_a_board_overrides_key_by_key_but_not_a_flag(load):
    settings = load(
        """
        timezone = "Asia/Shanghai"
        paper.alpha = 0.5
        [boards."r/utah"]
        method = "live"
        sensitivity = 2
        paper.span_days = 5
        """,
        {"method": "paper"},
    )
    own = settings.of("r/utah")
    assert (own.timezone, own.sensitivity, own.method) == ("Asia/Shanghai", 2, "paper")
    assert (own.paper.alpha, own.paper.span_days) == (0.5, 5)
    assert settings.of("other").sensitivity == 1


def test_the_file_can_take_secrets_from_variables_and_never_shows_them(load):
    settings = load('redis_password = "${VAULTED}"', VAULTED="hunter2")
    assert settings.redis_password == "hunter2"
    assert "hunter2" not in repr(settings)


@pytest.mark.parametrize(
    ("text", "environ", "complaint"),
    [
        ("sensitivty = 2", {}, "burstwatch.toml: unknown setting `sensitivty`; did you mean `sensitivity`"),
        ("[paper]\nalfa = 1", {}, "did you mean `alpha`"),
        ('[boards.a]\ntimezon = "UTC"', {}, "board 'a'.*did you mean `timezone`"),
        ('[boards.a]\nkafka = "x"', {}, "board 'a': unknown setting `kafka`"),
        ('boards = ["a"]', {}, r"\[boards.NAME\]"),
        ("sensitivity = 9", {}, "<= 4.*sensitivity"),
        ('timezone = "Mars"', {}, "unknown time zone"),
        ('prefix = "a:b"', {}, "prefix"),
        ('listen = "6066"', {}, "must look like"),
        ('redis = "${UNSET}"', {}, "UNSET.*not set"),
        ("kafka = ", {}, "not valid TOML"),
        (None, {"BURSTWATCH_KAFKKA": "x"}, "did you mean BURSTWATCH_KAFKA"),
        (None, {"BURSTWATCH_PARTITIONS": "many"}, "partitions"),
        (None, {"BURSTWATCH_KAFKA_USERNAME": "me"}, "go together"),
        (None, {"BURSTWATCH_CONFIG": "absent.toml"}, "cannot read absent.toml"),
    ],
)
def test_mistakes_are_refused_by_name(load, text, environ, complaint):
    with pytest.raises(BurstwatchError, match=complaint):
        load(text, **environ)


def test_the_variables_that_kubernetes_adds_are_no_mistake(load):
    assert load(BURSTWATCH_SERVICE_HOST="x", BURSTWATCH_PORT="x", BURSTWATCH_REDIS_PORT="x").redis is None


def test_the_manual_names_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    names = {*Settings.__struct_fields__, *PaperSettings.__struct_fields__}
    assert {name for name in names if f"`{name}`" not in manual and f"`[{name}]`" not in manual} == set()


def test_secrets_come_from_files(load):
    Path("token").write_text("a, b\n")
    Path("urls").write_text("json://a\r\njson://b\r\n")
    settings = load(
        'redis = "redis://:${file:token}@host"',
        BURSTWATCH_TOKEN_FILE="token",
        BURSTWATCH_NOTIFY_TO_FILE="urls",
        BURSTWATCH_KAFKA_CA_FILE="stays a path",
    )
    assert (settings.token, settings.redis) == ("a, b", "redis://:a, b@host")
    assert (settings.notify.to, settings.kafka_ca_file) == (("json://a", "json://b"), "stays a path")


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"TOKEN_FILE": "hunter2"}, "cannot read the file of BURSTWATCH_TOKEN_FILE: No such file"),
        ({"TOKEN_FILE": "empty"}, "is empty"),
        ({"TOKEN_FILE": "empty", "TOKEN": "hunter2"}, "set either"),
        ({"KAFKA_MECHANISM": "OAUTHBEARER"}, "either `kafka_token_url` or `kafka_token_file`"),
        ({"KAFKA_TOKEN_FILE": "empty"}, "OAUTHBEARER goes with"),
        ({"FIELDS_DATE_FORMAT": "dd.mm.yyyy"}, "day-first"),
        ({"FIELDS_IGNORE": "author"}, "cannot be ignored"),
    ],
)
def test_a_missing_secret_or_half_a_login_is_refused(load, variables, complaint):
    Path("empty").write_text("\n")
    with pytest.raises(BurstwatchError, match=complaint) as error:
        load(**{f"BURSTWATCH_{name}": text for name, text in variables.items()})
    assert "hunter2" not in str(error.value)

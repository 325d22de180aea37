"""How the app stops, and what its server shows."""

import asyncio
import socket

import aiohttp
import pytest

from agents.app import App
from agents.endpoints import add_bare_endpoints
from agents.service import Service
from agents.web import listen
from detection.errors import BurstwatchError
from tests.embedded import in_background


async def test_the_server_has_none_of_fausts_pages_and_ignores_its_variables(monkeypatch, caplog):
    caplog.set_level("INFO", "agents")
    for name, value in {"WEB_PORT": "x", "APP_DEBUG": "1", "TIMEZONE": "x", "AGENT_SUPERVISOR": "x"}.items():
        monkeypatch.setenv(name, value)
    app, urls = App(), []
    add_bare_endpoints(app)
    server = listen(app, ("127.0.0.1", 0), urls.append)
    async with in_background(app), aiohttp.ClientSession() as client:
        assert await (await client.get(f"{urls[0]}/healthz")).text() == "ok\n"
        assert [f"http://{host}:{port}" for host, port in server._runner.addresses] == urls
    assert {route.resource.canonical for route in server.web_app.router.routes()} == {"/metrics", "/healthz"}
    assert caplog.messages == [f"listening on {urls[0]}"]


async def test_no_server_is_made_unless_it_is_asked_for():
    async with in_background(App()) as app:
        assert "web" not in vars(app)


async def test_an_address_in_use_is_an_error_and_no_job_begins():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen(app := App(), taken.getsockname())
        with pytest.raises(BurstwatchError, match=r"cannot listen on 127\.0\.0\.1"):
            await app.run(lambda: pytest.fail("it began"))


@pytest.mark.parametrize("error", [KeyError, asyncio.CancelledError])
async def test_an_error_in_a_timer_is_raised(error):
    class Failing(Service):
        @Service.timer(0.001)
        async def fail(self):
            raise error

    app = App()
    app.service(Failing())
    with pytest.raises(error):
        await app.run()


async def test_an_error_while_stopping_is_raised():
    class Failing(Service):
        async def on_stop(self):
            raise KeyError

    app = App()
    app.service(Failing())
    with pytest.raises(KeyError):
        await app.run(lambda: asyncio.sleep(0))


async def test_a_stop_does_not_wait_for_ever(monkeypatch, caplog):
    class Stuck(Service):
        async def on_stop(self):
            await asyncio.Future()

    monkeypatch.setattr("agents.app.DRAIN_SECONDS", 0.01)
    app = App()
    app.service(Stuck())
    await app.run(lambda: asyncio.sleep(0))
    assert "stopping without a last checkpoint" in caplog.text

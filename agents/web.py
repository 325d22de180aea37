"""faust's web server, at one address and with none of faust's own pages."""

import logging
from collections.abc import Callable

from aiohttp import web
from faust.web.drivers import aiohttp as driver

from agents.app import App
from detection.errors import BurstwatchError

log = logging.getLogger(__name__)


class Web(driver.Web):
    logger = App.logger

    # These are the pages for tables, routing, the service graph and statistics, and they ask for no token.
    default_blueprints = production_blueprints = debug_blueprints = optional_blueprints = ()

    address: tuple[str, int]
    on_listening: Callable[[str], object]

    async def start_server(self) -> None:
        """faust's own refuses port 0, and at a stop gives open requests a minute."""
        host, port = self.address
        self._runner = web.AppRunner(self.web_app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, host, port).start()
        except OSError as error:
            raise BurstwatchError(
                f"cannot listen on {host}:{port}: {error.strerror}; choose another address with --listen"
            ) from None
        url = f"http://{f'[{host}]' if ':' in host else host}:{self._runner.addresses[0][1]}"
        log.info("listening on %s", url)
        self.on_listening(url)


def listen(app: App, address: tuple[str, int], on_listening: Callable[[str], object] = lambda _: None) -> Web:
    """Makes the app start its server, before its agents. Port 0 takes any that is free."""
    assert isinstance(app.web, Web)
    app.conf.web_enabled = True
    app.web.address, app.web.on_listening = address, on_listening
    return app.web

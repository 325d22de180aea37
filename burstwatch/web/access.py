"""Who may read posts and decide: whoever has the token or, if none is set, whoever is on this machine."""

from contextlib import suppress
from ipaddress import ip_address

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from agents.endpoints import require_token
from burstwatch.settings import Settings
from state.store import StoreUnavailable

NEEDS_TOKEN = "the page shows posts, so beyond this machine it needs a token: set BURSTWATCH_TOKEN"
PROXY_HEADERS = hdrs.FORWARDED, hdrs.X_FORWARDED_FOR


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def admit(request: web.Request, listen_host: str, token: str | None) -> None:
    """Raises the HTTP error with which to refuse the request, if there is one."""
    if token:
        require_token(request, token)
    elif not (is_loopback(listen_host) and _is_direct(request)):
        raise web.HTTPForbidden(text=NEEDS_TOKEN)
    if request.method not in (hdrs.METH_GET, hdrs.METH_HEAD):
        _refuse_other_sites(request)


def guarded(handler: Handler, settings: Settings) -> Handler:
    """Only for whoever is admitted, and with its errors as JSON."""

    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            admit(request, settings.address[0], settings.token)
            response = await handler(request)
        except web.HTTPError as error:
            response = web.json_response({"error": error.text}, status=error.status)
            if challenge := error.headers.get(hdrs.WWW_AUTHENTICATE):
                response.headers[hdrs.WWW_AUTHENTICATE] = challenge
        except StoreUnavailable:
            response = web.json_response({"error": "the store is out of reach"}, status=503)
        response.headers.update({"X-Content-Type-Options": "nosniff", "Cache-Control": "private, no-cache"})
        return response

    return handle


def _refuse_other_sites(request: web.Request) -> None:
    """A browser adds the user's login to any site's request.

    But for another site it sends JSON only if the server agrees beforehand, which this one never does.
    """
    if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        raise web.HTTPForbidden(text="another site's page cannot make this request")
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="send the header Content-Type: application/json")


def _is_direct(request: web.Request) -> bool:
    """A proxy can bring strangers to loopback, and so can a web site that points its own name there."""
    with suppress(ValueError):
        return is_loopback(request.url.host or "") and not any(
            name in request.headers for name in PROXY_HEADERS
        )
    return False

"""Who may read posts: whoever has the token or, if none is set, whoever is on this machine."""

from contextlib import suppress
from hmac import compare_digest
from ipaddress import ip_address

from aiohttp import BasicAuth, hdrs, web

NEEDS_TOKEN = "the page shows posts, so beyond this machine it needs a token: set BURSTWATCH_TOKEN"
PROXY_HEADERS = hdrs.FORWARDED, hdrs.X_FORWARDED_FOR


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def admit(request: web.Request, listen_host: str, token: str | None) -> None:
    """Raises the HTTP error with which to refuse the request, if there is one."""
    if token:
        if not compare_digest(_offered_token(request).encode(errors="replace"), token.encode()):
            raise web.HTTPUnauthorized(
                text="give the token as a bearer token, or as the password of any user name",
                headers={hdrs.WWW_AUTHENTICATE: 'Basic realm="burstwatch", charset="UTF-8"'},
            )
    elif not (is_loopback(listen_host) and _is_direct(request)):
        raise web.HTTPForbidden(text=NEEDS_TOKEN)


def _offered_token(request: web.Request) -> str:
    header = request.headers.get(hdrs.AUTHORIZATION, "")
    with suppress(ValueError):
        return str(BasicAuth.decode(header, "utf-8").password)
    scheme, _, token = header.partition(" ")
    return token if scheme.lower() == "bearer" else ""


def _is_direct(request: web.Request) -> bool:
    """A proxy can bring strangers to loopback, and so can a web site that points its own name there."""
    with suppress(ValueError):
        return is_loopback(request.url.host or "") and not any(
            name in request.headers for name in PROXY_HEADERS
        )
    return False

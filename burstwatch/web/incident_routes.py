"""The API of incidents and mutes. Any worker answers for the boards of all."""

from typing import Annotated, Literal, cast

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Meta, Struct

from burstwatch.incidents.deciding import (
    Decided,
    Decisions,
    Invalid,
    MuteRequest,
    Refused,
    Remark,
    Shape,
    Unknown,
    Unsent,
)
from burstwatch.incidents.listing import ANSWERS
from burstwatch.settings import Settings
from burstwatch.web.access import guarded
from detection.messages import IncidentState
from detection.records import Action


class IncidentsQuery(Struct, forbid_unknown_fields=True):
    board: str = ""
    state: IncidentState | Literal[""] = ""
    days: Annotated[float, Meta(ge=0, le=3660)] = 7
    limit: Annotated[int, Meta(ge=1)] = 100


def incident_routes(decisions: Decisions, settings: Settings) -> list[web.RouteDef]:
    async def incidents(request: web.Request) -> web.Response:
        query = msgspec.convert(dict(request.query), IncidentsQuery, strict=False)
        found = [
            entry
            for entry in await decisions.incidents(query.days)
            if query.state in ("", entry.state) and query.board in ("", *entry.boards)
        ]
        return _json({"incidents": found[: query.limit], "count": len(found)})

    async def incident(request: web.Request) -> web.Response:
        return _json(await decisions.incident(request.match_info["id"]))

    async def decide(request: web.Request) -> web.Response:
        action, remark = cast(Action, request.match_info["action"]), await _body(request, Remark)
        return _decided(await decisions.decide(request.match_info["id"], action, remark))

    async def mutes(_request: web.Request) -> web.Response:
        return _json({"mutes": await decisions.mutes()})

    async def mute(request: web.Request) -> web.Response:
        return _decided(await decisions.mute(await _body(request, MuteRequest)))

    async def lift(request: web.Request) -> web.Response:
        return _decided(await decisions.lift(request.match_info["id"], await _body(request, Remark)))

    routes = [
        (web.get, "/api/incidents", incidents),
        (web.get, "/api/incidents/{id}", incident),
        (web.post, f"/api/incidents/{{id}}/{{action:{'|'.join(ANSWERS)}}}", decide),
        (web.get, "/api/mutes", mutes),
        (web.post, "/api/mutes", mute),
        (web.post, "/api/mutes/{id}/lift", lift),
    ]
    return [route(path, guarded(_explained(handler), settings)) for route, path, handler in routes]


def _explained(handler: Handler) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request)
        except Unknown as error:
            raise web.HTTPNotFound(text=str(error)) from None
        except Refused as error:
            raise web.HTTPConflict(text=str(error)) from None
        except Unsent as error:
            raise web.HTTPServiceUnavailable(text=str(error)) from None
        except (Invalid, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise web.HTTPBadRequest(text=str(error).replace("`$.", "`")) from None

    return handle


async def _body(request: web.Request, shape: type[Shape]) -> Shape:
    return msgspec.json.decode(await request.read() or b"{}", type=shape)


def _decided(decided: Decided) -> web.Response:
    return _json(decided.entry, 200 if decided.is_stored else 202)


def _json(body: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")

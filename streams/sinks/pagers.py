"""Pagers that keep one alert for an incident: it opens, is updated and resolves under one key.

Apprise reads the addresses of PagerDuty, Opsgenie and Jira. It cannot acknowledge, and forgets its keys.
"""

import time
from typing import Any

from apprise.plugins.jira import JIRA_API_LOOKUP
from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP
from apprise.plugins.pagerduty import PAGERDUTY_API_LOOKUP
from yarl import URL

from detection.messages import utc
from detection.records import DAY
from streams.sinks.lengths import cut
from streams.sinks.notification import Notification
from streams.sinks.sink import Sink, post_json


class PagerDuty(Sink):
    """Its Events API, version 2."""

    name = "PagerDuty"
    is_pager = True

    def __init__(self, plugin: Any) -> None:
        self._plugin = plugin
        self._url = PAGERDUTY_API_LOOKUP[plugin.region_name]

    async def send(self, notification: Notification) -> None:
        plugin, incident = self._plugin, notification.incident
        event: dict[str, Any] = {"routing_key": plugin.integration_key, "dedup_key": notification.key}
        if incident and incident.is_over:
            event["event_action"] = "resolve"
        elif notification.kind == "acknowledged":
            event["event_action"] = "acknowledge"
        else:
            optional = {"component": plugin.component, "group": plugin.group, "class": plugin.class_id}
            payload = {
                "summary": cut(notification.title, 1024),
                "severity": plugin.severity or notification.severity,
                "source": "burstwatch" if plugin.source == "Apprise" else plugin.source,
                "custom_details": {**plugin.details, "text": cut(notification.text, 50_000)},
                **{name: value for name, value in optional.items() if value},
            }
            links = [{"href": link} for link in (notification.link, plugin.click) if link]
            event |= {"event_action": "trigger", "payload": payload, "client": "burstwatch", "links": links}
        await post_json(self._url, event)


class Opsgenie(Sink):
    """Its Alert API, which Jira Service Management has too."""

    is_pager = True
    PRIORITIES = (("critical", "P1"), ("warning", "P3"), ("info", "P5"))

    def __init__(self, plugin: Any, address: str) -> None:
        self.name = str(plugin.service_name)
        self._plugin = plugin
        self._url = (JIRA_API_LOOKUP if self.name == "Jira" else OPSGENIE_API_LOOKUP)[plugin.region_name]
        self._options = plugin.parse_url(address)

    async def send(self, notification: Notification) -> None:
        plugin, incident = self._plugin, notification.incident
        body: dict[str, Any] = {"source": "burstwatch", **({"user": plugin.user} if plugin.user else {})}
        if incident and notification.kind not in ("emergency", "digest"):
            is_acknowledged = notification.kind == "acknowledged"
            action = "close" if incident.is_over else "acknowledge" if is_acknowledged else "notes"
            url = str(URL(self._url) / notification.key / action % {"identifierType": "alias"})
            body["note"] = cut(f"{notification.title}\n{notification.text}", 25_000)
        else:
            url = self._url
            body |= self._alert(notification)
        await post_json(url, body, {"Authorization": f"GenieKey {plugin.apikey}"})

    def _alert(self, notification: Notification) -> dict[str, Any]:
        plugin, is_chosen = self._plugin, "priority" in self._options
        fields = {
            "alias": notification.key,
            "message": cut(notification.title, 130),
            "description": cut(f"{notification.title}\n{notification.text}", 15_000),
            "priority": f"P{plugin.priority}" if is_chosen else dict(self.PRIORITIES)[notification.severity],
            "responders": plugin.targets,
            "tags": self._options.get("tags"),
            "entity": plugin.entity,
            "details": plugin.details,
        }
        return {name: value for name, value in fields.items() if value}


class Alertmanager(Sink):
    """Its API, version 2. It holds alerts only in memory, so its clients are meant to repeat them."""

    PATH = "/api/v2/alerts"
    is_pager = True
    repeat_seconds = 60.0
    # An alert stays this long without a repeat, so that a failure of burstwatch does not resolve it.
    LASTS_SECONDS = DAY
    # A resolved alert's end is set back by this much. Alertmanager ignores it if it is ahead by its clock.
    SKEW_SECONDS = 60.0

    def __init__(self, url: str) -> None:
        self._url = url
        self.name = f"Alertmanager at {URL(url).host}"

    async def send(self, notification: Notification) -> None:
        incident, now = notification.incident, time.time()
        annotations = {"summary": notification.title, "description": notification.text}
        alert: dict[str, Any] = {"annotations": annotations, "generatorURL": notification.link or ""}
        if incident:
            # The labels identify it. They are those of the rule in deploy/prometheus, so both make one alert.
            labels = {
                "alertname": "BurstwatchEmergency",
                "board": incident.boards[0],
                "topic_id": incident.id,
            }
            annotations |= {"state": incident.state, "boards": ", ".join(incident.boards)}
            past = now - self.SKEW_SECONDS
            alert |= {
                "labels": labels | {"severity": "critical"},
                "startsAt": min(utc(past), *(topic.started_at for topic in notification.topics)),
                "endsAt": utc(past if incident.is_over else now + self.LASTS_SECONDS),
            }
        else:
            name = f"Burstwatch{notification.kind.title().replace('-', '')}"
            alert["labels"] = {"alertname": name, "id": notification.id, "severity": notification.severity}
        await post_json(self._url, [alert])

"""What can be checked of the deployment without Docker or Grafana."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client.metrics import MetricWrapperBase

from agents import metrics
from burstwatch.cli import main
from burstwatch.settings import load_settings
from scripts.dashboards import FOLDER, dashboards

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_the_provisioned_dashboards_are_current():
    provisioned = {path: json.loads(path.read_text()) for path in FOLDER.iterdir()}
    assert provisioned == dashboards(), "run: python -m scripts.dashboards"


@pytest.mark.skipif(not shutil.which("promtool"), reason="`promtool` is not installed")
@pytest.mark.parametrize(
    "arguments",
    ["check config --syntax-only deploy/prometheus/prometheus.yml", "test rules tests/deploy/rules_test.yml"],
)
def test_promtool_passes(arguments):
    result = subprocess.run(["promtool", *arguments.split()], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_has_a_test_and_a_line_in_the_docs():
    alerts = set(re.findall(r"alert: (\w+)", (ROOT / "deploy/prometheus/rules.yml").read_text()))
    for path in "tests/deploy/rules_test.yml", "docs/metrics.md":
        assert set(re.findall(r"Burstwatch\w+", (ROOT / path).read_text())) == alerts


def test_the_docs_list_every_metric():
    ours = [value.describe()[0] for value in vars(metrics).values() if isinstance(value, MetricWrapperBase)]
    names = {
        metric.name.removeprefix("burstwatch_") + "_total" * (metric.type == "counter") for metric in ours
    }
    assert (
        set(re.findall(r"^\| `([a-z_]+)` \|", (ROOT / "docs/metrics.md").read_text(), re.MULTILINE)) == names
    )


def test_what_the_token_guards_is_not_open_through_prometheus_or_grafana():
    grafana = SERVICES["grafana"]["environment"]
    assert grafana["GF_SECURITY_ADMIN_PASSWORD"] == SERVICES["page"]["environment"]["BURSTWATCH_TOKEN"]
    assert grafana["GF_SECURITY_ADMIN_PASSWORD"].startswith("${BURSTWATCH_TOKEN:?")
    assert grafana["GF_AUTH_ANONYMOUS_ENABLED"] == "false"
    assert "ports" not in SERVICES["prometheus"]


@pytest.mark.parametrize("service", SERVICES.values(), ids=SERVICES)
def test_a_service_is_pinned_checked_and_on_loopback(service):
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    for source in (volume.partition(":")[0] for volume in service.get("volumes", [])):
        assert "/" not in source or (ROOT / source).exists()
    if "image" in service:
        assert re.search(r":v?\d+\.\d+\.\d+", service["image"])
        assert service["healthcheck"]["test"]
    else:
        name, *flags = service["command"]
        main.get_command(None, name).make_context(name, flags)
        assert load_settings(ROOT / "deploy/burstwatch.toml", environ=service["environment"]).kafka

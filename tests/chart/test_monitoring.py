"""The ServiceMonitor, the alerts and the dashboard, as Prometheus's own tool reads them."""

import json
import subprocess

import pytest
import yaml
from rendering import CHART, HERE, PRODUCTION, TRIAL, container, of_kind, pods, render, variables

MONITORED = [
    f"--set=monitoring.{it}.enabled=true" for it in ("serviceMonitor", "alerts", "dashboard")
]


def check_rules(rules, directory):
    (directory / "rules.yaml").write_text(yaml.safe_dump(rules))
    subprocess.run(["promtool", "check", "rules", directory / "rules.yaml"], check=True)


def test_the_alerts_pass_their_unit_tests():
    subprocess.run(["promtool", "test", "rules", HERE / "alerts_test.yaml"], check=True)


def test_nothing_needs_the_prometheus_operator_by_default():
    assert not of_kind(render(*PRODUCTION), "ServiceMonitor", "PrometheusRule")


@pytest.mark.parametrize("mode", [TRIAL, PRODUCTION], ids=["trial", "production"])
def test_each_server_is_scraped_where_it_answers_probes(mode):
    objects = render(*mode, *MONITORED, "--set=monitoring.serviceMonitor.labels.release=ours")
    (monitor,) = of_kind(objects, "ServiceMonitor")
    wanted, ports = (
        monitor["spec"]["selector"]["matchLabels"],
        [it["port"] for it in monitor["spec"]["endpoints"]],
    )
    services = [
        it
        for it in of_kind(objects, "Service")
        if wanted.items() <= it["metadata"]["labels"].items()
    ]

    assert monitor["metadata"]["labels"]["release"] == "ours"
    for deployment in of_kind(objects, "Deployment"):
        pod = deployment["spec"]["template"]
        (service,) = (
            it
            for it in services
            if it["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
        )
        (port,) = service["spec"]["ports"]
        assert port["name"] in ports
        assert port["targetPort"] == container(pod["spec"])["readinessProbe"]["httpGet"]["port"]
        assert service["metadata"]["labels"][monitor["spec"]["jobLabel"]] == "glassbox"


def test_the_rendered_rules_and_panels_are_valid_promql(tmp_path):
    objects = render(*PRODUCTION, *MONITORED)
    (alerts,) = of_kind(objects, "PrometheusRule")
    check_rules(alerts["spec"], tmp_path)
    for rule in alerts["spec"]["groups"][0]["rules"]:
        assert rule["expr"].count("{") == rule["expr"].count('namespace="recall"')

    (holder,) = (it for it in objects if it["metadata"].get("labels", {}).get("grafana_dashboard"))
    dashboard = json.loads(holder["data"]["glassbox.json"])
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    rules = [
        {"record": f"panel{n}", "expr": it.replace("$__rate_interval", "5m")}
        for n, it in enumerate(queries)
    ]
    check_rules({"groups": [{"name": "panels", "rules": rules}]}, tmp_path)


def test_the_log_format_reaches_the_servers():
    rendered = pods(render(*PRODUCTION, "--set=logFormat=json"))
    for name in ("glassbox-receiver", "glassbox-operator"):
        assert variables(rendered[name])["GLASSBOX_LOG_FORMAT"] == "json"


def test_the_packaged_chart_renders_alike_away_from_the_checkout(tmp_path):
    subprocess.run(["helm", "package", CHART], cwd=tmp_path, check=True)
    (package,) = tmp_path.glob("glassbox-*.tgz")
    command = [
        "helm",
        "template",
        "glassbox",
        package,
        "--namespace=recall",
        *PRODUCTION,
        *MONITORED,
    ]
    packaged = yaml.safe_load_all(subprocess.check_output(command, cwd=tmp_path))

    objects = [document for document in packaged if document]
    assert objects == render(*PRODUCTION, *MONITORED)
    assert len(of_kind(objects, "CustomResourceDefinition")) == 3

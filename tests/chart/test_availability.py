"""Replicas, and what stands between them and the network."""

import json

import pytest
from rendering import PRODUCTION, TRIAL, container, named, of_kind, refusal, render

COMPONENTS = ["glassbox-receiver", "glassbox-operator"]
API = "--set=operator.api.tokenSecret.name=api"


@pytest.mark.parametrize("name", COMPONENTS)
def test_replicas_are_replaced_and_evicted_one_at_a_time(name):
    release = render(*PRODUCTION)
    spec = named(release, "Deployment", name)["spec"]
    budget = named(release, "PodDisruptionBudget", name)["spec"]
    assert (spec["replicas"], spec["strategy"]["rollingUpdate"]["maxUnavailable"]) == (2, 0)
    assert (budget["maxUnavailable"], budget["selector"]) == (1, spec["selector"])


@pytest.mark.parametrize("name", COMPONENTS)
def test_a_policy_opens_every_port_that_is_served_and_only_to_the_given_peers(name):
    peer, out = {"podSelector": {"matchLabels": {"team": "a"}}}, {"ports": [{"port": 5432}]}
    settings = {"receiverFrom": [peer], "operatorFrom": [peer], "egress": [out]}
    release = render(*PRODUCTION, API, f"--set-json=networkPolicy={json.dumps(settings)}")
    deployment = named(release, "Deployment", name)["spec"]
    policy = named(release, "NetworkPolicy", name)["spec"]

    (rule,) = policy["ingress"]
    served = {port["name"] for port in container(deployment["template"]["spec"])["ports"]}
    assert served <= {port["port"] for port in rule["ports"]}
    theirs, test = rule["from"]
    labels = named(release, "Pod", "glassbox-test")["metadata"]["labels"]
    assert test["podSelector"]["matchLabels"].items() <= labels.items()
    assert (theirs, policy["podSelector"]) == (peer, deployment["selector"])
    assert (policy["policyTypes"], policy["egress"]) == (["Ingress", "Egress"], [out])


def test_the_ingress_is_optional_and_leads_to_ports_that_exist():
    assert of_kind(render(*PRODUCTION), "Ingress") == []
    hosts = "ingress.receiverHost=otlp.example,ingress.apiHost=api.example,ingress.tlsSecret=tls"
    release = render(*PRODUCTION, API, f"--set={hosts}")
    spec = named(release, "Ingress", "glassbox-ingress")["spec"]
    assert spec["tls"] == [{"secretName": "tls", "hosts": ["otlp.example", "api.example"]}]
    assert [rule["host"] for rule in spec["rules"]] == spec["tls"][0]["hosts"]
    for rule in spec["rules"]:
        backend = rule["http"]["paths"][0]["backend"]["service"]
        ports = named(release, "Service", backend["name"])["spec"]["ports"]
        assert backend["port"]["name"] in [port["name"] for port in ports]


def test_what_would_expose_too_much_is_refused():
    assert "needs operator.api.tokenSecret" in refusal(*TRIAL, "--set=ingress.apiHost=a.example")
    mistyped = '--set-json=networkPolicy.receiverFrom=[{"podSelecter": {}}]'
    assert "'podSelecter' not allowed" in refusal(*PRODUCTION, mistyped)

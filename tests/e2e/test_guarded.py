"""The chart with every guard on: TLS on each connection, database roles and ingestion keys."""

import json
import ssl

import pytest
import requests
import yaml
from harness import spans
from harness.authority import Authority
from harness.clients import Client
from harness.doctor import findings
from harness.kubernetes import setting
from harness.postgres import PARTS, query, tls_only_server
from harness.process import eventually, glassbox, now, run
from harness.release import Production, name_of
from harness.scenario import Scenario

SERVICES = ("receiver", "api")
KAFKA_PROPERTIES = "security.protocol=SSL\nssl.ca.location=/etc/glassbox/ca/kafka.crt\n"


class Guarded(Production):
    def __init__(self, directory):
        super().__init__(directory)
        self.authority = Authority(directory / "ca")
        self.hosts = {it: f"glassbox-{it}.{self.kubectl.name}.svc" for it in SERVICES}

    def _prepare(self):
        node, directory = setting("NODE_IP"), self.directory
        postgres = self._stack.enter_context(tls_only_server(self.authority, node))
        certificate, key = self.authority.issue(self.authority.trusted.parent, [f"IP:{node}"])
        super()._prepare(
            f"--tls-cert-file={certificate}", f"--tls-key-file={key}", postgres=postgres
        )

        self.database.create_roles()
        self.secrets["postgres.dsn"] += "?sslmode=verify-full"
        for part in PARTS:
            self.secrets[f"{part}-dsn"] = f"{self.database.dsn_of(part)}&sslmode=verify-full"
        self.secrets["kafka.properties"] = KAFKA_PROPERTIES
        files = [f"--keys={directory}/keys.json", f"--out={directory}/agents.token"]
        glassbox("keys", "ingestion", "new", "agents", *files)

    def _install(self):
        kafka = f"--from-file=kafka.crt={setting('KAFKA_CERTIFICATE')}"
        self.kubectl("create", "configmap", "ca", f"--from-file={self.authority.trusted}", kafka)
        self.kubectl("create", "configmap", "keys", f"--from-file={self.directory}/keys.json")
        self._certify()
        super()._install()
        self.receiver.token = (self.directory / "agents.token").read_text().strip()

    def helm(self, action, *flags):
        secret = {"name": "glassbox"}
        roles = {it: {"name": self.database.role(it), "dsnSecret": secret} for it in PARTS}
        values = {
            "tls.secretName": "certificate",
            "tls.caConfigMap": "ca",
            "datahub.url": self.catalog.url,
            "kafka.bootstrapServers": setting("KAFKA_SECURE"),
            "kafka.propertiesSecret.name": "glassbox",
            "receiver.tokenSecret.name": "",
            "receiver.keysConfigMap.name": "keys",
            "logLevel": "info",
        }
        settings = [f"--set={name}={value}" for name, value in values.items()]
        super().helm(action, *flags, *settings, f"--set-json=postgres.roles={json.dumps(roles)}")

    def _certify(self, *addresses):
        names = [f"DNS:{it}" for it in self.hosts.values()] + [f"IP:{it}" for it in addresses]
        certificate, key = self.authority.issue(self.directory, names)
        files = [f"--cert={certificate}", f"--key={key}", "--dry-run=client", "--output=json"]
        self.kubectl.apply(
            json.loads(self.kubectl("create", "secret", "tls", "certificate", *files).stdout)
        )

    def ip_of(self, service):
        return self.kubectl.get(f"service/glassbox-{service}")["spec"]["clusterIP"]

    def await_service(self):
        """The tests come by address, so they must wait for a renewal to reach the pods."""

        def is_renewed():
            # A change to a pod has the kubelet refresh its Secrets now, and not in a minute.
            self.kubectl("annotate", "pods", "--all", "--overwrite", f"example.com/asked={now()}")
            return self.api.answers() and self.receiver.answers()

        if not self.api.answers():
            self._certify(*map(self.ip_of, SERVICES))
        eventually(is_renewed, "the renewed certificate", seconds=180)


@pytest.fixture(scope="module")
def site(cluster, tmp_path_factory):
    site = Guarded(tmp_path_factory.mktemp("guarded"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REQUESTS_CA_BUNDLE", str(site.authority.certificate))
        with site:
            yield site


def test_a_decision_is_recalled_and_recovered_under_the_roles(site):
    scenario = Scenario(site).hold()
    site.recover(scenario.approval())
    assert scenario.states() == ["SUPERSEDED"]

    others = f"datname = '{site.database.name}' AND pid <> pg_backend_pid()"
    clients = f"pg_stat_activity WHERE {others} AND backend_type = 'client backend'"
    users = query(site.database.dsn, f"SELECT usename FROM {clients}")
    assert {user for (user,) in users} == set(map(site.database.role, PARTS))
    for pod in site.kubectl.items("pods"):
        assert "permission denied" not in site.kubectl("logs", name_of(pod)).stdout


def test_the_listeners_want_tls_and_the_receiver_a_key(site):
    for client in (site.receiver, site.api):
        with pytest.raises(requests.ConnectionError):
            Client(client.url.replace("https:", "http:")).get("/healthz")
    grpc = (site.ip_of("receiver"), 4317)
    assert ssl.get_server_certificate(grpc, ca_certs=site.authority.certificate, timeout=60)
    assert spans.export(Client(site.receiver.url, site.api.token), []).status_code == 401


def test_the_doctor_finds_nothing_wrong(site):
    kafka = [f"--kafka-bootstrap-servers={setting('KAFKA_SECURE')}"]
    kafka += ["--kafka-properties=/etc/glassbox/kafka/kafka.properties"]
    found = findings(site.glassbox("doctor", "--json", f"--namespace={site.kubectl.name}", *kafka))
    assert found["change-log.delivery"]["status"] == "ok"


def test_the_charts_own_test_verifies_each_service_by_name(site):
    """The cluster has no DNS, so its pod is run by hand, with the names."""
    hooks = run("helm", "get", "hooks", "glassbox", f"--namespace={site.kubectl.name}").stdout
    (pod,) = (it for it in yaml.safe_load_all(hooks) if it and it["kind"] == "Pod")
    names = [{"ip": site.ip_of(it), "hostnames": [host]} for it, host in site.hosts.items()]
    site.kubectl.apply(pod | {"spec": pod["spec"] | {"hostAliases": names}})
    site.kubectl.await_phase(name_of(pod), "Succeeded")

"""Three receivers and two operators, each a host of its own, beside the estate's cluster."""

import json
import secrets
from contextlib import ExitStack, closing

import requests
from harness.clients import Api, Catalog, Client, catalog_server
from harness.kafka import ChangeLog
from harness.kubernetes import Namespace, conditions, setting
from harness.postgres import query
from harness.process import BIN, REPOSITORY, eventually, glassbox, image, new_key, run
from harness.site import Site
from hosts import Host
from replicated import Replicated
from unruly import Unruly

# Short, so that pauses and partitions outlast them.
LEASES = {"work": "--lease-duration-ms=6000", "leader": "--leader-lease-seconds=6"}
CRDS = f"--filename={REPOSITORY / 'crds' / 'crds.yaml'}"


class Rig(Site):
    def __init__(self, directory):
        self.directory, self.values = directory, directory / "values"
        self.values.mkdir()
        self.kubectl = Namespace(f"chaos-{secrets.token_hex(3)}")
        self.replays = Namespace(f"{self.kubectl.name}-replay")
        self.signers, self._approvers = directory / "signers.json", directory / "approvers.json"
        self.approver_key = new_key("approver", self._approvers)

    def __enter__(self):
        with ExitStack() as self._stack:
            self._start_servers()
            self._start_glassbox(self._grant_access())
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _keep(self, part):
        return self._stack.enter_context(closing(part))

    def _start_servers(self):
        node, enter = setting("NODE_IP"), self._stack.enter_context
        self.postgres = self._keep(Replicated(node, self.directory))
        self.postgres.start()
        self._change_log = self._keep(ChangeLog(group=self.kubectl.name))
        self._earlier_events = self._change_log.written()
        kafka = f"--kafka-bootstrap-servers={setting('KAFKA')}"
        self.catalog = Catalog(enter(catalog_server(self.directory, kafka)).url)
        self.unruly = enter(Unruly(node, self.catalog.url))

    def _grant_access(self):
        """Returns a kubeconfig with the rights that the chart gives the operator, and no more."""
        kubectl, name = self.kubectl, self.kubectl.name
        kubectl("apply", "--server-side", CRDS)
        self._stack.callback(kubectl, "delete", CRDS, "--wait=false")
        kubectl("create", "namespace", name)
        self._stack.callback(
            kubectl, "delete", "namespace", name, self.replays.name, "--wait=false"
        )
        parts = [f"--show-only=templates/{it}.yaml" for it in ("replay-namespace", "operator-rbac")]
        chart = [REPOSITORY / "charts" / "glassbox", "--set=trial.enabled=true", *parts]
        rendered = run("helm", "template", "glassbox", *chart, f"--namespace={name}").stdout
        run("kubectl", "apply", "--filename=-", stdin=rendered)

        config = json.loads(kubectl("config", "view", "--raw", "--output=json").stdout)
        token = kubectl("create", "token", "glassbox-operator", "--duration=24h").stdout.strip()
        config["users"][0]["user"] = {"token": token}
        (path := self.directory / "kubeconfig").write_text(json.dumps(config))
        return path

    def _start_glassbox(self, kubeconfig):
        token, name = secrets.token_hex(), self.kubectl.name
        self.env = {
            "GLASSBOX_STATE_POSTGRES_DSN": self.postgres.dsn,
            "GLASSBOX_SIGNER_TRUST_POLICY_PATH": self.signers,
            "GLASSBOX_APPROVER_TRUST_POLICY_PATH": self._approvers,
            "GLASSBOX_VALUE_STORE": self.values,
            "GLASSBOX_RECEIPT_SIGNING_KEY": new_key("receipts", self.signers).read_text(),
            "GLASSBOX_OTLP_BEARER_TOKEN": token,
            "GLASSBOX_API_TOKEN": token,
            "GLASSBOX_ALLOWED_REPOSITORIES": self.image("shell").partition("/")[0],
            "DATAHUB_GMS_URL": self.unruly.url,
            "KUBECONFIG": kubeconfig,
        }
        self.glassbox("migrate")
        receiver = [BIN / "glassbox-otlp-receiver", "serve", "--bind=0.0.0.0", LEASES["work"]]
        receiver += ["--environment=PROD", "--output-kind=decision", "--output-mime-type=text/json"]
        operator = [BIN / "glassbox-operator", "--api-bind=0.0.0.0", *LEASES.values()]
        operator += [f"--namespace={name}", f"--replay-namespace={self.replays.name}"]
        operator += [f"--launcher-image={self.image('product')}", f"--pipeline-name={name}"]
        operator += [f"--kafka-bootstrap-servers={setting('KAFKA')}"]

        def host(role, number, command):
            return self._keep(Host(f"{role}-{number}", number, command, self.env, self.directory))

        self.receivers = [host("receiver", number, receiver) for number in (1, 2, 3)]
        self.operators = [host("operator", number, operator) for number in (4, 5)]
        self.inlets = [Client(f"http://{it.address}:4318", token) for it in self.receivers]
        self.apis = [Api(f"http://{it.address}:8788", token) for it in self.operators]
        self.receiver, self.api = self.inlets[0], self.apis[0]
        self.await_health()

    def await_health(self):
        eventually(lambda: all(it.answers() for it in self.inlets + self.apis), "every process")
        self.await_leader()

    def await_leader(self):
        return eventually(lambda: len(found := self.leaders()) == 1 and found[0], "one leader")

    def leaders(self):
        """The operators that say they lead."""

        def leads(api):
            try:
                return api.metric("glassbox_leader")
            except requests.ConnectionError:
                return False

        return [host for host, api in zip(self.operators, self.apis, strict=True) if leads(api)]

    def query(self, statement):
        return query(self.postgres.dsn, statement)

    def glassbox(self, *arguments, **options):
        return glassbox(*arguments, env=self.env, **options)

    def image(self, name):
        return image("push", name)

    def recover(self, approval):
        name = self.kubectl.apply(approval, "--output=name").stdout.strip()
        self.kubectl.await_phase(name, "Closed")

    def has_read_the_change_log(self):
        expected = self._earlier_events + self.catalog.metric("catalog_events_total")
        return self._change_log.committed() >= max(expected, self._change_log.written())

    def has_ended_every_approval(self):
        """One that no leader has admitted yet is not among the database's obligations."""
        states = map(conditions, self.kubectl.items("replayapprovals"))
        return all("True" in (it.get("Ready"), it.get("Stalled")) for it in states)

    def is_idle(self):
        owed = "SELECT 1 FROM obligations WHERE done < wanted UNION SELECT 1 FROM retags"
        return not self.query(f"{owed} UNION SELECT 1 FROM fragments WHERE compiled = 0")

"""The chart, installed on the estate's cluster in a namespace of its own."""

import json
import re
import secrets
import shutil
from abc import abstractmethod
from contextlib import ExitStack

import yaml

from harness import python_agent
from harness.clients import Api, Catalog, Client, catalog_server
from harness.kafka import ChangeLog
from harness.kubernetes import Background, Namespace, PodWatch, reason, setting
from harness.postgres import Database
from harness.process import REPOSITORY, eventually, glassbox, image, new_key, run
from harness.site import Site
from harness.tap import Tap

# A user with the chart's approver role, and no other right.
AS_APPROVER = "--as=ana"
GLASSBOX_GROUP = 65532
CHART = REPOSITORY / "charts" / "glassbox"


def name_of(resource):
    return f"{resource['kind'].lower()}/{resource['metadata']['name']}"


class Release(Site):
    deployment: str

    def __init__(self, directory):
        self.directory, self.values = directory, directory / "values"
        self.values.mkdir()
        self.kubectl = Namespace(f"recall-{secrets.token_hex(3)}")
        self.replays = Namespace(f"{self.kubectl.name}-replay")

    def __enter__(self):
        with ExitStack() as self._stack:
            self._prepare()
            self._stack.callback(self.uninstall)
            self.install()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _prepare(self):
        """Makes what lives outside the cluster."""

    def install(self):
        self.kubectl("create", "namespace", self.kubectl.name)
        self._install()
        self.kubectl("create", "rolebinding", "ana", "--role=glassbox-approver", "--user=ana")
        watch = PodWatch(self.replays, self.directory / f"pods-{secrets.token_hex(3)}.jsonl")
        self.replay_pods = self._stack.enter_context(watch)
        self.await_service()

    @abstractmethod
    def _install(self):
        """Installs the chart, and makes the clients."""

    def helm(self, action, *flags):
        """Installs or upgrades the release, and waits for it."""
        repository, digest = self.image("product").split("@")
        settings = [
            f"--set=image.repository={repository},image.digest={digest}",
            f"--set=replay.allowedRepositories={{{repository.partition('/')[0]}}}",
        ]
        # The CRDs outlive each release, and would be claimed by the first.
        manner = ["--wait", "--take-ownership", f"--namespace={self.kubectl.name}"]
        run("helm", action, "glassbox", CHART, *settings, *manner, *flags)
        # Helm does not wait for the pods that it replaced. Until they have gone they may lead, and
        # take a `kubectl exec`, with the old settings.
        eventually(lambda: not self._leaving_pods(), "the replaced pods to go")

    def _leaving_pods(self):
        return [pod for pod in self.kubectl.items("pods") if "deletionTimestamp" in pod["metadata"]]

    def uninstall(self):
        run("helm", "uninstall", "glassbox", "--ignore-not-found", "--namespace", self.kubectl.name)
        self.kubectl("delete", "namespace", self.kubectl.name, "--ignore-not-found", "--wait=false")

    def _address(self, service):
        """The cluster has no DNS."""
        spec = self.kubectl.get(f"service/glassbox-{service}")["spec"]
        port = spec["ports"][0]
        return f"{port['appProtocol']}://{spec['clusterIP']}:{port['port']}"

    def await_service(self):
        eventually(lambda: self.api.answers() and self.receiver.answers(), "the services")

    def execute(self, *command, **options):
        return self.kubectl("exec", "--stdin", self.deployment, "--", *command, **options)

    def glassbox(self, *arguments, **options):
        return self.execute("glassbox", *arguments, **options)

    def image(self, name):
        return image("push", name)

    def apply(self, approval, **options):
        return self.kubectl.apply(approval, AS_APPROVER, **options)

    def recover(self, approval):
        self.apply(approval)
        self.await_ready(name_of(approval))

    def await_ready(self, *names):
        self.kubectl("wait", *names, "--for=condition=Ready", "--timeout=2m", AS_APPROVER)

    def release(self, name, reason, key=None):
        """The Quarantine with a signed release, which is not applied."""
        flags = ["--file=-", f"--key={key or self.approver_key}", f"--reason={reason}"]
        shown = self.kubectl("get", name, "--output=yaml").stdout
        return yaml.safe_load(glassbox("release", *flags, stdin=shown).stdout)

    def hold_of(self, quarantine_name):
        """A Quarantine and its Campaign, once both show the hold."""
        quarantine = self.kubectl.await_phase(f"quarantine/{quarantine_name}", "Holding")

        def campaign():
            campaigns = self.kubectl.items("campaigns")
            ours = (
                it for it in campaigns if quarantine_name in it["status"].get("quarantines", [])
            )
            return next((it for it in ours if reason(it) == "DecisionsHeld"), None)

        return quarantine, eventually(campaign, "the Campaign")


class Production(Release):
    """A receiver and an operator, with PostgreSQL, Apache Kafka and the embedded catalog."""

    deployment = "deploy/glassbox-operator"

    def _prepare(self, *catalog_flags, postgres=None):
        directory, enter, node = self.directory, self._stack.enter_context, setting("NODE_IP")
        token = secrets.token_hex()
        flags = [f"--bind={node}", f"--kafka-bootstrap-servers={setting('KAFKA')}", *catalog_flags]
        self.change_log = ChangeLog(group=self.kubectl.name)
        self._stack.callback(self.change_log.close)
        self._earlier_events = self.change_log.written()
        server = enter(catalog_server(directory, *flags, env={"GLASSBOX_CATALOG_TOKEN": token}))
        self.catalog, self.tap = Catalog(server.url, token), enter(Tap(node, server.url))
        self.database = enter(Database(postgres or setting("POSTGRES_DSN")))

        shutil.chown(self.values, group=GLASSBOX_GROUP)
        self.values.chmod(0o2770)
        self.signers, self.approvers = directory / "signers.json", directory / "approvers.json"
        self.approver_key = new_key("approver", self.approvers)
        self.secrets = {
            "receipts.key": new_key("receipts", self.signers).read_text().strip(),
            "postgres.dsn": self.database.dsn,
            "token": token,
        }

    def _install(self):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "glassbox"}}
        self.kubectl.apply(secret | {"stringData": self.secrets})
        self.deploy("install")

    def deploy(self, action, value_store=True):
        self.helm(
            action,
            f"--values={REPOSITORY / 'examples' / 'shop' / 'values.yaml'}",
            f"--set=datahub.url={self.tap.url}",
            f"--set=kafka.bootstrapServers={setting('KAFKA')}",
            f"--set=changeLog.pipelineName={self.kubectl.name}",
            f"--set-file=trust.signers.policy={self.signers}",
            f"--set-file=trust.approvers.policy={self.approvers}",
            f"--set-json=config={json.dumps(yaml.safe_load(python_agent.CONFIG.read_text()))}",
            "--set=receiver.replicas=1,operator.replicas=1",
            # The most talkative level, so that the search for raw values covers every message.
            "--set=logLevel=trace",
            *([f"--set=valueStore.volume.hostPath.path={self.values}"] if value_store else []),
        )
        self.receiver = Client(self._address("receiver"), self.secrets["token"])
        self.api = Api(self._address("api"), self.secrets["token"])
        self.await_service()

    def has_read_the_change_log(self):
        expected = self._earlier_events + self.catalog.metric("catalog_events_total")
        return self.change_log.committed() >= max(expected, self.change_log.written())

    def produce(self, key, framed):
        """Adds an event that the catalog knows nothing of."""
        self.change_log.produce(key, framed)
        self._earlier_events += 1

    def stop_operator(self):
        self.kubectl("scale", self.deployment, "--replicas=0")
        operator = "--selector=app.kubernetes.io/component=operator"
        eventually(lambda: not self.kubectl.items("pods", operator), "the operator to stop")

    def start_operator(self):
        self.kubectl("scale", self.deployment, "--replicas=1")
        self.await_service()


class Trial(Release):
    """The chart with its one switch, reached as its notes say."""

    deployment = "deploy/glassbox-trial"

    def _install(self):
        self.helm("install", "--set=trial.enabled=true")
        token = self.execute("cat", "/data/keys/otlp.token").stdout.strip()
        self.receiver = Client(self._address("receiver"), token)
        self.approver_key = self.directory / "approver.key"
        self.approver_key.write_text(self.execute("cat", "/data/keys/approver.key").stdout)

        arguments = ["port-forward", "--address=127.0.0.1", self.deployment, ":8080", ":8788"]
        forward = Background(self.kubectl, arguments, self.directory / "forward.log")
        self._stack.enter_context(forward)
        eventually(lambda: len(forward.lines()) >= 2, "the ports to be forwarded")
        found = re.findall(r"from (\S+) -> (\d+)", "\n".join(forward.lines()))
        urls = {port: f"http://{local}" for local, port in found}
        self.catalog, self.api = Catalog(urls["8080"]), Api(urls["8788"])

    def share_values(self):
        ours = run("tar", "-cC", self.values, ".", stdin=b"").stdout
        exchange = "mkdir -p /data/values && cd /data/values && tar -x && tar -c ."
        both = self.execute("sh", "-c", exchange, stdin=ours).stdout
        run("tar", "-xC", self.values, stdin=both)

    def plan(self, *arguments, **options):
        self.share_values()
        return super().plan(*arguments, **options)

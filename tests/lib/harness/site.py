"""A running GlassBox, as its users see it."""

import json
from abc import ABC, abstractmethod
from pathlib import Path

import yaml

from harness.clients import Api, Catalog, Client
from harness.process import eventually, glassbox


class Site(ABC):
    receiver: Client
    api: Api
    catalog: Catalog
    values: Path
    approver_key: Path

    @abstractmethod
    def glassbox(self, *arguments, **options):
        """Runs `glassbox` where it can reach the database."""

    @abstractmethod
    def image(self, name):
        """The pinned reference by which the site can run one of the estate's images."""

    @abstractmethod
    def recover(self, approval):
        """Applies an approval, and waits until its recovery is closed."""

    def export_settings(self):
        """The variables with which an agent sends its spans here."""
        settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": self.receiver.url}
        if self.receiver.token:
            settings["OTEL_EXPORTER_OTLP_HEADERS"] = f"Authorization=Bearer%20{self.receiver.token}"
        return settings

    def value_settings(self):
        """The variables that say where raw values are kept."""
        return {"GLASSBOX_VALUE_STORE": self.values}

    def share_values(self):  # noqa: B027
        """Brings `values` and the site's own store in step, where they are not one directory."""

    def has_read_the_change_log(self):
        """Right only while neither the catalog nor GlassBox has been restarted."""
        written = self.catalog.metric("catalog_events_total")
        return self.api.metric("glassbox_change_events_total") >= written

    def is_idle(self):
        return self.api.metric("glassbox_open_obligations") == 0

    def settle(self, seconds=90):
        """Work that ends between the two looks writes events, which may cause more work."""

        def is_at_rest():
            events = self.catalog.metric("catalog_events_total")
            rests = self.has_read_the_change_log() and self.is_idle()
            return rests and self.catalog.metric("catalog_events_total") == events

        eventually(is_at_rest, "GlassBox to settle", seconds)

    def quarantines(self, agent):
        holds = json.loads(self.glassbox("quarantines", "--json").stdout)
        return [hold for hold in holds if hold["agent"] == agent]

    def await_hold(self, agent, stale):
        """The name of the agent's one quarantine, once the catalog shows it too."""
        eventually(lambda: len(self.api.receipts(agent=agent, state="STALE")) == stale, "a hold")
        eventually(self.is_idle, "the writeback")
        (hold,) = self.quarantines(agent)
        return hold["name"]

    def plan(self, quarantine, corrections, image, command, *flags, **options):
        flags = ["--corrections=-", f"--image={image}", *flags, "--", *command]
        stdin = json.dumps(corrections)
        return self.glassbox("replay", "plan", quarantine, *flags, stdin=stdin, **options)

    def approve(self, plan, *flags, key=None):
        """The ReplayApproval of a plan."""
        flags = [f"--key={key or self.approver_key}", "--reason=The data was wrong", *flags]
        return yaml.safe_load(glassbox("replay", "approve", "-", *flags, stdin=plan).stdout)

    def successor(self, receipt_id):
        return self.api.receipt(self.api.status(receipt_id)["superseded_by"]).json()

    def output(self, receipt):
        """The raw output that a receipt stands for."""
        self.share_values()
        digest = receipt["output"]["digest"]["value"]
        return json.loads((self.values / f"{digest}.json").read_text())

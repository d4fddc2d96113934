"""The shop's story, with its real agents, asserted step by step on any site."""

import json

from harness.clients import document_urn, schema
from harness.marker import MARKER
from harness.process import BIN, REPOSITORY, glassbox, run

ORDERS = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)"
COLUMNS = {"id": "text", "amount": "integer", "country": "text"}
OLD_PRICES = ["2378.81", "5355.00", "14339.50"]
NEW_PRICES = ["23.79", "53.55", "143.40"]


def sample(name):
    return json.loads((REPOSITORY / "examples" / "shop" / "data" / f"{name}.json").read_text())


def marked(values):
    """The agents read an amount up to its last digit, so every value can carry the marker."""
    return {key: value if key == "id" else f"{value} {MARKER}" for key, value in values.items()}


def run_agents(site, orders):
    # A batch of many runs takes longer on a busy machine than an exporter waits by default.
    env = site.export_settings() | {"OTEL_EXPORTER_OTLP_TIMEOUT": 120_000}
    flags = ["--orders=/dev/stdin", f"--value-store={site.values}"]
    run(BIN / "shop-agents", "run", *flags, stdin=json.dumps(list(map(marked, orders))), env=env)


class Story:
    def __init__(self, site):
        self.site, self.api, self.catalog = site, site.api, site.catalog

    def tell(self):
        self.decide()
        self.add_an_unrelated_column()
        self.retype_amount()
        self.check_the_recall()
        self.site.recover(self.approve())
        self.check_the_recovery()

    def decide(self):
        """Steps 1 and 2. Nothing is waited for: the agents' export succeeds only once sealed."""
        self.catalog.emit(ORDERS, schema(COLUMNS))
        run_agents(self.site, sample("orders"))

        self.prices, self.shipments = map(self._receipts_of, ("pricing_agent", "shipping_agent"))
        assert (len(self.prices), len(self.shipments)) == (3, 3)
        self.originals = self._evidence()
        for receipt, _ in self.originals.values():
            glassbox("verify", "-", stdin=receipt)
        receipts = [self.api.receipt(price).json() for price in self.prices]
        assert [self.site.output(receipt)["price"] for receipt in receipts] == OLD_PRICES

    def add_an_unrelated_column(self):
        """Step 3."""
        self.site.settle()
        writes = self.catalog.writes()
        self.catalog.emit(ORDERS, schema(COLUMNS | {"coupon": "text"}))
        self.site.settle()

        assert self.catalog.writes() == writes + 1, "only the new schema may be written"
        assert self._states(self.prices + self.shipments) == {("UNAFFECTED", False)}
        assert self.site.quarantines("pricing_agent") == []

    def retype_amount(self):
        """Step 4."""
        self.catalog.emit(ORDERS, schema(COLUMNS | {"coupon": "text", "amount": "text"}))

    def check_the_recall(self):
        self.quarantine = self.site.await_hold("pricing_agent", stale=3)
        assert self._states(self.prices) == {("STALE", True)}
        assert self._states(self.shipments) == {("UNAFFECTED", False)}
        assert self.site.quarantines("shipping_agent") == []
        assert list(self.catalog.incidents(ORDERS).values()) == ["ACTIVE"]
        assert [it for it in self.originals if self.catalog.is_tagged(it)] == self.prices

    def approve(self):
        """Step 5, up to the approval."""
        fixes = [entry | {"values": marked(entry["values"])} for entry in sample("corrections")]
        self.image = self.site.image("agent")
        plan = self.site.plan(self.quarantine, fixes, self.image, ["/shop-agents", "replay"])
        return self.site.approve(plan.stdout)

    def check_the_recovery(self):
        """Step 6."""
        successors = [self.site.successor(price) for price in self.prices]
        assert [self.site.output(receipt)["price"] for receipt in successors] == NEW_PRICES
        assert self._states(self.prices) == {("SUPERSEDED", False)}
        new = [receipt["receipt_id"] for receipt in successors]
        assert self._states(new + self.shipments) == {("UNAFFECTED", False)}
        for receipt in successors:
            glassbox("verify", "-", stdin=json.dumps(receipt))
            assert receipt["extensions"]["glassbox.replay"]["isolation"]["image"] == self.image

        documents = self.catalog.entities("document")
        infos = [entity["documentInfo"]["value"] for entity in documents.values()]
        links = [[it["document"] for it in info.get("relatedDocuments", [])] for info in infos]
        for pair in zip(self.prices, new, strict=True):
            assert links.count([document_urn(receipt) for receipt in pair]) == 1
            assert not any(self.catalog.is_tagged(receipt) for receipt in pair)
        assert list(self.catalog.incidents(ORDERS).values()) == ["RESOLVED"]

        assert self._evidence() == self.originals
        for original in self.originals:
            written = documents[document_urn(original)]["documentInfo"]["systemMetadata"]
            assert written["version"] == "1"

    def _receipts_of(self, agent):
        items = sorted(self.api.receipts(agent=agent), key=lambda item: item["run_id"])
        return [item["receipt_id"] for item in items]

    def _states(self, receipts):
        return {(it["state"], it["quarantined"]) for it in map(self.api.status, receipts)}

    def _evidence(self):
        """The bytes of each original receipt and of its Document."""

        def document(receipt):
            path = f"/openapi/v3/entity/document/{document_urn(receipt)}/documentInfo"
            return self.catalog.get(path).content

        receipts = self.prices + self.shipments
        return {it: (self.api.receipt(it).content, document(it)) for it in receipts}

"""Times the API's lists over a million decisions on PostgreSQL: `make bench-queries`."""

import hashlib
import statistics
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness.postgres import query
from harness.split import Split


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).strftime("%FT%TZ")


WIDE = f"gbx:invalidation:sha256:{hashlib.sha256(b'campaign1').hexdigest()}"
ASSET = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.t7,PROD)"
STATES = ["UNAFFECTED", "UNKNOWN", "AT_RISK", "STALE", "SUPERSEDED"]
QUESTIONS = [
    *("receipts", "receipts?cursor=500", "receipts?run_id=run-77", "receipts?agent=agent-3"),
    *(f"receipts?state={state}" for state in STATES),
    *("receipts?quarantined=true", "receipts?agent=agent-3&state=STALE"),
    *(f"receipts?urn={ASSET}", f"receipts?urn={ASSET}&until={days_ago(29)}"),
    *(f"receipts?until={days_ago(29)}", f"receipts?since={days_ago(0.001)}"),
    *(f"receipts?campaign={WIDE}", f"receipts?campaign={WIDE}&quarantined=true"),
    *("campaigns", "campaigns?open=true", f"campaigns/{WIDE}"),
    *("overview?period=day", "overview?period=month", "lookup?q=5eaf01"),
    *("receipts?agent=nobody&state=STALE", f"receipts?urn={ASSET}&state=SUPERSEDED"),
]

with tempfile.TemporaryDirectory() as directory, Split(Path(directory)) as site:
    query(site.database.dsn, Path(__file__).with_name("million.sql").read_text())
    for question in QUESTIONS:
        # PostgreSQL may change to a generic plan after five runs of a statement on one connection.
        answers = [site.api.get(f"/api/v1/{question}") for _ in range(21)]
        times = [answer.elapsed.total_seconds() * 1000 for answer in answers]
        print(f"{statistics.median(times):7.1f} ms, at worst {max(times):7.1f}  {question}")

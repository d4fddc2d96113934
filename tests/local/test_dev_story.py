"""The story on `glassbox dev`, with Docker."""

import re
import signal
import subprocess

import pytest
from harness.clients import Client
from harness.marker import MARKER, assert_raw_free, files, holds
from harness.process import REPOSITORY, environment, eventually
from harness.scenario import ECHO, Scenario
from harness.story import NEW_PRICES, OLD_PRICES, Story


def test_the_story_leaves_no_raw_value_outside_the_value_store(own_site):
    site = own_site
    Story(site).tell()
    careless = Scenario(site).hold()
    failed = site.apply(careless.approval(f"{ECHO}; exit 3"), status=1)
    plan = careless.plan()
    site.recover(site.approve(plan))

    receipts = [item["receipt_id"] for item in site.api.receipts()]
    answers = [site.api.receipt(it).text + str(site.api.status(it)) for it in receipts]
    assert_raw_free("the API", "".join(answers), control="read_amount")
    assert_raw_free("the commands' output", plan + failed.stdout, control="1 failed")
    site.server.stop()
    assert_raw_free("the database", files(site.data.glob("state.*")), control="read_amount")
    assert_raw_free("the catalog", files(site.data.glob("catalog/**/*")), control="price-1001")
    assert_raw_free("the log", site.server.log.read_bytes(), control="listens on")
    stored = list(site.values.iterdir())
    assert stored
    assert all(holds(value.read_bytes(), MARKER) for value in stored)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_the_story_survives_a_restart_between_any_two_steps(own_site, how):
    def restart():
        assert own_site.server.stop(how) == (0 if how == signal.SIGTERM else -how)
        own_site.server.start()

    story = Story(own_site)
    story.decide()
    story.add_an_unrelated_column()
    restart()
    story.retype_amount()
    restart()
    story.check_the_recall()
    approval = story.approve()
    restart()
    own_site.apply(approval, "--wait-seconds=0", status=None)
    restart()
    own_site.recover(approval)
    restart()
    story.check_the_recovery()


def test_the_demo_shows_the_old_and_new_prices_stays_up_and_leaves_no_files(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    log, env = tmp_path / "said", environment({"TMPDIR": scratch, "STAY": 1})
    with log.open("w") as said:
        demo = subprocess.Popen(REPOSITORY / "examples" / "shop" / "demo", env=env, stdout=said)

    def address():
        assert demo.poll() is None, log.read_text()
        return re.search(r"The console is at (\S+) until", log.read_text())

    try:
        console = Client(eventually(address, "the console's address", seconds=240)[1])
        assert "No decision is held" in console.get("/").text
    finally:
        demo.terminate()
        demo.wait(timeout=60)

    rows = [line.split()[1:] for line in log.read_text().splitlines()]
    for old, new in zip(OLD_PRICES, NEW_PRICES, strict=True):
        assert [old, "EUR", new, "EUR"] in rows
    assert list(scratch.iterdir()) == []

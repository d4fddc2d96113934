"""The console, in a real browser."""

import shlex
from urllib.parse import unquote

import pytest
import requests
from harness.browser import DATAHUB, Console, chromium
from harness.marker import assert_raw_free
from harness.process import glassbox
from harness.scenario import Scenario
from harness.story import ORDERS, Story
from playwright.sync_api import expect

REFRESH_MS = 10_000


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def digest(identifier):
    return identifier.rpartition(":")[2]


def test_a_person_follows_the_story_from_the_wall_to_the_successor(browser, own_site):
    story = Story(own_site)
    with Console(browser, own_site) as console:
        page = console.page
        page.clock.install()
        console.sign_in()
        console.shows("Waiting for the first decision")

        story.decide()
        story.add_an_unrelated_column()
        page.reload()
        console.shows("No decision is held")
        expect(console.card("Decisions")).to_contain_text("6 made")

        story.retype_amount()
        story.check_the_recall()
        page.clock.fast_forward(REFRESH_MS)
        console.shows("3 decisions held")

        console.follow("amount retyped")
        expect(console.card("Reach by agent")).to_contain_text("pricing_agent")
        expect(console.card("Reach by agent")).not_to_contain_text("shipping_agent")
        expect(console.card("Reach by reason")).to_contain_text("3 stale")
        expect(console.card("Next step")).to_contain_text(f"replay plan {story.quarantine}")
        link = page.get_by_role("link", name="Incident").get_attribute("href")
        assert unquote(link) == f"{DATAHUB}/dataset/{ORDERS}/Incidents"

        console.follow("price-1001")
        expect(page.get_by_text("Held: do not act on it.")).to_be_visible()
        expect(console.card("Verification")).to_contain_text("Trusted")
        expect(page.locator(".graph .node.stale strong")).to_have_text(
            ["amount retyped", "shop.public.orders", "price-1001"]
        )
        with page.expect_download() as download:
            console.follow("Download the receipt")
        glassbox("verify", download.value.path())

        own_site.recover(story.approve())
        page.reload()
        console.shows("Superseded")
        expect(console.card("Timeline").locator("strong")).to_contain_text(
            ["Read", "Decided", "Spared", "Changed", "Held", "Replayed"]
        )
        console.follow("Recovery")
        console.shows("Closed")
        expect(console.card("What changed").get_by_text("Changed", exact=True)).to_have_count(3)
        expect(console.card("What changed")).to_contain_text("value changed")
        successor = own_site.api.status(story.prices[0])["superseded_by"]
        console.follow(digest(successor)[:12])
        console.shows("Unaffected")

        console.follow("Trust")
        expect(console.card("Approvers")).to_contain_text("Active")
        console.follow("Overview")
        console.shows("No decision is held")

        console.server.kill()
        page.clock.fast_forward(REFRESH_MS)
        expect(page.get_by_text("This page is out of date")).to_be_visible()


def test_sign_in_takes_only_the_token_and_returns_to_the_page(browser, site):
    with Console(browser, site) as console:
        page = console.page
        console.sign_in("/campaigns?open=true", token="wrong")
        expect(page.get_by_role("alert")).to_contain_text("That is not the token")

        console.sign_in("/campaigns?open=true")
        console.shows("Campaigns")
        (cookie,) = page.context.cookies()
        assert cookie["httpOnly"]
        assert console.token not in cookie["value"]
        until, mac = cookie["value"].split(".")
        for value, status in [(cookie["value"], 200), (f"{int(until) + 1}.{mac}", 401)]:
            answer = requests.get(page.url, cookies={cookie["name"]: value}, timeout=60)
            assert answer.status_code == status

        page.get_by_role("button", name="Sign out").click()
        console.shows("Sign in")


def test_it_can_be_used_by_keyboard_and_names_stay_text(browser, site):
    scenario = Scenario(site)
    scenario.agent = name = f"<i>{scenario.agent}</i>&agent=\"'"
    scenario.hold()
    with Console(browser, site) as console:
        page, keyboard = console.page, console.page.keyboard
        console.sign_in()
        keyboard.press("Tab")
        expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
        keyboard.press("/")
        keyboard.type(f"{name}-0")
        keyboard.press("Enter")
        console.shows(f"{name}-0")
        assert page.locator("i").count() == 0

        console.follow(name)
        expect(page.get_by_label("Agent", exact=True)).to_have_value(name)
        page.get_by_label("State").select_option("Held")
        page.get_by_label("From (UTC)").fill("2020-01-01T00:00")
        page.get_by_role("button", name="Filter").press("Enter")
        page.wait_for_url("**state=HELD**")
        expect(page.locator("tbody tr")).to_have_count(1)

        page.get_by_label("Asset").fill("orders")
        keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("expected a DataHub URN")


def test_the_suggested_release_works_as_it_is_shown(browser, site, scenario):
    (receipt,) = scenario.hold().receipt_ids()
    with Console(browser, site) as console:
        console.sign_in(f"/decisions/{digest(receipt)}")
        shown = console.card("Next step").locator("code").last.inner_text()
        filled = {"REASON": "Checked", "KEY_FILE": site.approver_key}
        glassbox(*(filled.get(word, word) for word in shlex.split(shown)[1:]))

        console.page.reload()
        expect(console.card("Timeline")).to_contain_text("Let stand by approver: Checked")


def test_every_page_fits_a_phone_in_both_themes_and_shows_no_value(browser, recall):
    api, decisions = recall.site.api, [recall.held[0], recall.recovered[0], recall.successors[0]]
    pages = {
        200: [
            *("/", "/?period=month", "/decisions", "/campaigns", "/recoveries", "/trust"),
            *(f"/decisions/{digest(it)}" for it in decisions),
            *(f"/campaigns/{digest(it)}" for it in (recall.campaign, recall.harmless)),
            *(f"/recoveries/{digest(recall.approval)}", "/search?q=table", "/search?q=nothing"),
        ],
        400: ["/decisions/nonsense", "/decisions?since=never"],
        404: ["/nowhere", f"/campaigns/{'0' * 64}"],
    }
    headers = {"Authorization": f"Bearer {api.token}"} if api.token else {}
    phone = {"width": 360, "height": 740}
    page = browser.new_page(base_url=api.url, viewport=phone, extra_http_headers=headers)
    shown = ""
    for status, paths in pages.items():
        for path in paths:
            assert page.goto(path).status == status, path
            assert page.get_by_role("heading", level=1).count() == 1, path
            assert page.evaluate("document.documentElement.scrollWidth") == phone["width"], path
            shown += page.content()
    assert_raw_free("the console", shown, control=recall.scenario.agent)
    assert not any(value in shown for value in recall.value_digests())

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    assert background() == light
    page.context.close()

"""The console in Chromium. They are skipped without one, unless REQUIRE_BROWSER is set."""

import os
import re
import shutil

import networkx
import pytest
from playwright.sync_api import expect, sync_playwright

from asound_stream.delivery import backup
from asound_stream.delivery.grouping import Grouping
from asound_stream.delivery.records import Records
from tests.logs import log_for
from tests.receivers import Receiver, copies, lines
from tests.test_commands import asound
from tests.web.served import AWKWARD, EVENTS, MARKUP, TOKEN, learn, meetings, replayed, served

PATIENCE = 240_000  # milliseconds; a first query may compile kernels


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)("needs chromium on the PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the content policy, or a request to another host."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", faults.append)
    page.on(
        "console", lambda message: "Content Security Policy" in message.text and faults.append(message.text)
    )
    page.on(
        "request",
        lambda sent: re.match(r"file:|(blob:)?http://127\.0\.0\.1:", sent.url) or faults.append(sent.url),
    )
    yield page
    page.close()
    assert not faults


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def expect_title(page, text):
    expect(page.locator("h1")).to_have_text(text)


def test_from_an_alert_to_its_evidence_its_ring_and_an_export(page, api):
    page.goto(api.url)
    expect(page.locator(".story h2")).to_have_text(["Ring of 6", "Ring of 3"])
    follow(page, "ann and bo")
    expect(page.locator("main")).to_contain_text("They are more alike than chance explains.")
    expect(section(page, "Timelines").locator(".stint.shared")).to_have_count(24)
    *parts, total = map(float, section(page, "Evidence").locator("td.number").all_inner_texts())
    assert total == round(api("pair", a="ann", b="bo")["score"], 2) == pytest.approx(sum(parts), abs=0.06)

    follow(page, "Their ring")
    expect(page.locator("svg .member")).to_have_count(3)
    with page.expect_download() as download:
        page.get_by_role("button", name="Export GraphML").click()
    assert networkx.read_graphml(download.value.path()).number_of_edges() == 3
    page.locator("svg a", has_text="bo and cy").click()
    expect_title(page, "bo and cy")


def test_the_feed_shows_new_alerts_unasked(page):
    with served(replayed([])) as api:
        page.goto(api.url)
        expect(page.locator("main")).to_contain_text("No alerts so far")
        learn(api.view, EVENTS)
        expect(page.locator(".story h2")).to_have_text(["Ring of 6", "Ring of 3"])


def test_names_stay_text_and_survive_links(page, api):
    page.goto(api.url)
    for name in AWKWARD:
        shown = name.replace("\n", "\\u000a").replace("\x01", "\\u0001")
        page.get_by_role("searchbox").fill(name.split("\n")[0][:8])
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_contain_text("Entities named like")
        follow(page, shown)
        expect_title(page, shown)
    follow(page, "In a ring of 6")
    expect(section(page, "Members")).to_contain_text(MARKUP)
    section(page, "Pairs").get_by_role("link", name=MARKUP).first.click()
    expect(section(page, "Evidence")).to_contain_text(f"{MARKUP}:")
    expect(page.locator("main img")).to_have_count(0)


@pytest.mark.parametrize(
    ("scorer", "tile", "detail"),
    [
        ("career", "Posterior of a tie", "Timeline"),
        ("gaussian", "Posterior of a tie", "Features"),
        ("jaccard", "Score", "Timeline"),
    ],
)
def test_other_scorers(page, scorer, tile, detail):
    with served(replayed(log_for(scorer, 1), scorer=scorer)) as api:
        page.goto(f"{api.url}/#/rings")
        page.get_by_role("link", name="Ring of").first.click()
        section(page, "Pairs").get_by_role("link").first.click()
        expect(section(page, "Evidence")).to_contain_text(f"by {scorer}")
        expect(page.locator(".tiles p").first).to_have_text(tile)
        assert not re.search("NaN|undefined|null", page.locator("main").inner_html())
        page.locator("h1 a").first.click()
        expect(page.get_by_role("heading", name=detail, exact=True)).to_be_visible()
        follow(page, "Pairs")
        expect_title(page, "The most alike pairs")


def test_groups_and_aliases(page):
    with served(replayed(meetings())) as api:
        page.goto(f"{api.url}/#/groups")
        follow(page, "c1")
        expect_title(page, re.compile("c1 in group"))
        page.go_back()
        follow(page, "ann and anne")
        expect(section(page, "Evidence")).to_contain_text("b1")


def test_subscribing_marking_and_redelivering(page, system, live):
    live.view.trusts_destinations, records = True, Records(system.database)
    backup.adopt(records, {})
    page.goto(f"{live.url}/#/subscriptions")
    page.get_by_label("Destination").fill("nonsense")
    page.get_by_role("button", name="Subscribe").click()
    expect(page.locator("form .problem")).to_contain_text("A destination is a URL")
    with Receiver() as receiver:
        page.get_by_label("Destination").fill(receiver.url)
        page.get_by_label("Watchlist").fill("di\nzed")
        page.get_by_role("button", name="Subscribe").click()
        secret = page.get_by_role("status").locator("code").inner_text()
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_role("status")).to_contain_text("The test arrived")
        assert receiver.requests[0].event(secret)
    assert live("subscriptions")[0]["filters"]["entities"] == ["di", "zed"]

    page.get_by_role("button", name="Silence for").click()
    expect(page.get_by_role("button", name="End silence")).to_be_visible()
    system.send(copies("new", "di", "ed"))
    Grouping(records).step()
    expect(section(page, "Deliveries").locator(".badge")).to_have_text("silenced")
    page.get_by_role("button", name="Send again").click()
    expect(section(page, "Deliveries").locator(".badge")).to_have_text("pending")
    assert live(f"deliveries/{live('deliveries')[0]['id']}/notification")["entities"] == ["di", "ed"]

    follow(page, "Alerts")
    follow(page, "di and ed")
    page.get_by_label("Note").fill(MARKUP)
    page.get_by_role("button", name="Mark as known").click()
    expect(page.locator(".badge.known")).to_be_visible()
    follow(page, "Subscriptions")
    expect(section(page, "Marked pairs")).to_contain_text(MARKUP)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("main")).to_contain_text("Nobody is subscribed")


def test_health_shows_an_outage(page, system, live):
    page.goto(f"{live.url}/#/health")
    expect(page.locator("#pulse")).to_have_text("live")
    system.redis.connected = False
    system.view.catch_up()
    expect(page.locator("main .problem")).to_contain_text("is unavailable")


def test_signing_in(page):
    with served(replayed(), TOKEN) as api:
        page.goto(f"{api.url}/#/pair?a=ann&b=bo")
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("did not accept")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect_title(page, "ann and bo")


def test_a_page_from_another_server_cannot_subscribe(browser, live):
    live.view.trusts_destinations = True
    post = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).then(() => 1, () => 0)"
    with Receiver() as other, browser.new_page() as page:
        arguments = [f"{live.url}/api/subscriptions", f'{{"url": "{other.url}"}}']
        page.goto(other.url)  # its answer to a GET is an error page, which serves as well as any
        page.evaluate(post, arguments)
        assert live("subscriptions") == []
        page.goto(live.url)
        page.evaluate(post, arguments)
        assert len(live("subscriptions")) == 1


def test_the_report_needs_no_other_file(page, tmp_path):
    (tmp_path / "log.jsonl").write_bytes(b"\n".join(lines(EVENTS)))
    asound("replay", tmp_path / "log.jsonl", "--report", report := tmp_path / "report.html")
    requests = []
    page.on("request", lambda sent: requests.append(sent.url))
    page.goto(report.as_uri())
    expect(page.locator("#alerts tr")).to_have_count(1 + 18)
    expect(page.locator("#alerts")).to_contain_text(MARKUP)
    assert requests == [report.as_uri()]

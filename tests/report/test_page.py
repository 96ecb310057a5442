"""The HTML report, in a headless browser."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from studies import HOSTILE_NAMES

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE_WIDTH_PX = 390
A4_CONTENT_WIDTH_PX = 703


@pytest.fixture(scope="module")
def browser():
    executable_path = shutil.which("chromium")
    if not executable_path:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path, args=OFFLINE_FLAGS)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def report_url(finished_study):
    return (finished_study / "reports/tiny/index.html").as_uri()


def capture_canvas(container):
    return container.locator("canvas").evaluate("canvas => canvas.toDataURL()")


def evaluate_on_elements(page, selector, expression):
    """Return the set of values of the JavaScript `expression` for each `element` of `selector`."""
    script = f"elements => elements.map(element => {expression})"
    return set(page.eval_on_selector_all(selector, script))


def test_report_loads_offline_fits_phone_width_and_escapes_names(page, report_url):
    errors = []
    requested_urls = set()
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requested_urls.add(request.url))
    page.set_viewport_size({"width": PHONE_WIDTH_PX, "height": 800})
    page.goto(report_url)

    assert set(HOSTILE_NAMES.values()) <= set(page.locator("h2").all_inner_texts())
    body_text = page.inner_text("body")
    for caveat in ("The data cannot support this test", "development figure", "learned again"):
        assert caveat in body_text

    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH_PX
    rmse_cell = page.locator("#evaluations tr:nth-child(2) td:nth-child(3)").first.bounding_box()
    assert rmse_cell["x"] + rmse_cell["width"] < PHONE_WIDTH_PX

    assert errors == []
    assert requested_urls <= {report_url}


def test_phone_table_has_a_scroll_hint_and_keeps_its_row_names(page, report_url):
    page.set_viewport_size({"width": PHONE_WIDTH_PX, "height": 800})
    page.goto(report_url)
    table = page.locator("#evaluations .scroll").first
    expect(table).to_have_class("scroll overflowing")
    for heading in ("Collisions", "Red lights run"):
        box = table.get_by_text(heading).bounding_box()
        assert box["x"] + box["width"] < PHONE_WIDTH_PX
    table.evaluate("element => element.scrollLeft = 300")
    assert table.locator("td").first.bounding_box()["x"] >= 0


def test_incident_is_on_the_first_phone_screen_and_links_to_its_replay(page, faulty_study):
    page.set_viewport_size({"width": PHONE_WIDTH_PX, "height": 700})
    page.set_content(faulty_study.page)
    link = page.locator(".verdicts .bad").get_by_role("link", name=HOSTILE_NAMES["B"]).first
    expect(link).to_be_in_viewport()
    link.click()
    expect(page.locator("#incident-1 svg")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH_PX


def test_worst_episode_link_scrolls_to_its_plot_and_replay(page, report_url, finished_study):
    metrics = json.loads((finished_study / "reports/tiny/metrics.json").read_bytes())
    worst_rmse_kmh = metrics["held_out"]["agent"]["worst_speed_rmse_kmh"]
    page.goto(report_url)
    page.get_by_role("link", name="The worst episode", exact=True).click()
    episode = page.locator("#worst-1")
    expect(episode.locator("svg")).to_be_in_viewport()
    assert f"{worst_rmse_kmh:.1f} km/h" in episode.inner_text()

    first_frame = capture_canvas(episode)
    episode.locator("button").click()
    expect(episode.locator("input")).not_to_have_value("0")
    assert capture_canvas(episode) != first_frame


def test_replay_shows_selected_episode_after_navigating_back(page, report_url):
    page.goto(report_url)
    player = page.locator("#driver-1 .replay")
    player.locator("select").select_option(index=1)
    expect(page.locator("#driver-1 .episode figure").nth(1)).to_be_visible()
    expect(page.locator("#driver-1 .episode figure").first).to_be_hidden()
    page.goto("about:blank")
    page.go_back()
    restored_frame = capture_canvas(player)
    player.locator("select").dispatch_event("change")  # Redraws the selected episode.
    assert capture_canvas(player) == restored_frame


def test_print_layout_fits_a4_and_keeps_bar_colours_and_figures_intact(page, report_url):
    page.set_viewport_size({"width": A4_CONTENT_WIDTH_PX, "height": 1000})
    page.emulate_media(media="print")
    page.goto(report_url)
    page.evaluate("window.dispatchEvent(new Event('beforeprint'))")

    right_edges_px = evaluate_on_elements(
        page, "table, figure svg", "element.getBoundingClientRect().right"
    )
    assert max(right_edges_px) <= A4_CONTENT_WIDTH_PX + 1
    style = "getComputedStyle(element)"
    assert evaluate_on_elements(page, ".bars i", f"{style}.printColorAdjust") == {"exact"}
    assert evaluate_on_elements(page, "figure", f"{style}.breakInside") == {"avoid"}

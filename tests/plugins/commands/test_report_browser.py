"""The report in headless Chromium. Each layout test leaves a screenshot in its temporary folder."""

import shutil
from pathlib import Path

import pytest
from measured import measured_run
from panel import seated
from queues import CHEAT, FIXER, add, combination, other_repository, race
from support import EDIT, FINISH, FIXED, GREP, call, run, run_model, writes

pytestmark = pytest.mark.real_browser

WIDE, NARROW = 1280, 390
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
#: The text that lies outside the window. A heading that ends in an ellipsis is cut on purpose.
OUTSIDE = """() => [...document.querySelectorAll('body *:not(.what *)')]
    .filter(each => each.getBoundingClientRect().right > innerWidth || (
        each.matches('.card, pre') && each.scrollWidth > each.clientWidth))
    .map(each => each.textContent.slice(0, 60))"""
#: The lowest contrast, as WCAG measures it, between any text and what lies behind it.
CONTRAST = """() => {
    const channels = color => color.match(/[\\d.]+/g).map(Number);
    const linear = c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
    const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
    const behind = each => {
        const color = channels(getComputedStyle(each).backgroundColor);
        return color[3] === 0 ? behind(each.parentElement) : color;
    };
    return Math.min(...[...document.querySelectorAll('body *')]
        .filter(each => [...each.childNodes].some(node => node.nodeType === 3 && node.data.trim()))
        .map(each => light(channels(getComputedStyle(each).color)) / light(behind(each)))
        .map(ratio => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "These tests need `chromium` on PATH."
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def page(browser, project):
    """`page()` opens the project's report. It must ask for nothing else, and log no complaint."""
    noise = []
    with browser.new_context(offline=True) as context:

        def show(*flags):
            address = Path(project.boundline("report", *flags, "--json").json["path"]).as_uri()
            page = context.new_page()
            page.on("console", lambda message: noise.append(message.text))
            page.on("request", lambda request: noise.extend({request.url} - {address}))
            page.goto(address)
            return page

        yield show
    assert noise == []


def proven(project, model):
    model.replies = [FINISH, EDIT, FINISH]
    run_model(project, *seated(model, *"AAC"), attempts=2)


def checked(project, model):
    measured_run(project)


def failed(project, model):
    run(project, writes({"calc.py": f"def double(n):\n    return {'9' * 300}\n", f"{'x' * 200}.txt": "x"}))


def paused(project, model):
    model.replies = [EDIT, FINISH]
    run_model(project, "--max-calls=1")


@pytest.mark.parametrize("story", [proven, checked, failed, paused])
def test_it_fits_and_is_legible_wide_and_narrow_light_and_dark(calc, model, page, story, tmp_path):
    story(calc, model)
    shown = page()
    assert shown.get_by_role("heading", level=2).first.inner_text().lower() == story.__name__
    assert_legible(shown, tmp_path)


def queued(project):
    elsewhere = other_repository(project, "a-repository-with-a-rather-long-name")
    add(project, f"Fix double(), which {'goes on and on ' * 12}", FIXER, "--check=python -m unittest")
    add(project, "Do nothing much", f"echo {'x' * 300} > x.txt")
    add(project, "Cheat", CHEAT)
    add(project, "Fix it there", FIXER, *elsewhere)
    project.boundline("queue", "run")
    add(project, "Later", FIXER)
    return "--queue"


def raced(project):
    race(project, "echo x > a.txt", f"{FIXER}; echo x >> log.txt", "exit 1")
    project.boundline("revise", "Once more, and keep the log.")
    return "--session=1"


def combined(project):
    combination(project)
    return "--session=3"


@pytest.mark.parametrize("story", [queued, raced, combined])
def test_so_are_a_queue_a_race_and_a_combination(calc, page, story, tmp_path):
    assert_legible(page(story(calc)), tmp_path)


def test_a_link_opens_the_goal_that_needs_the_reader(calc, page):
    add(calc, "Do nothing much", "echo x > x.txt")
    calc.boundline("queue", "run")
    shown = page()
    assert not shown.locator("#goal-1").is_visible()
    shown.locator("#needs a").click()
    assert shown.locator("#goal-1").is_visible()


def assert_legible(shown, tmp_path):
    backgrounds = set()
    shown.evaluate(OPEN_ALL)
    for scheme in ("light", "dark"):
        shown.emulate_media(color_scheme=scheme)
        backgrounds.add(shown.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert shown.evaluate(CONTRAST) >= 4.5
        for width in (WIDE, NARROW):
            shown.set_viewport_size({"width": width, "height": 800})
            shown.screenshot(path=tmp_path / f"{scheme}-{width}.png", full_page=True)
            assert shown.evaluate(OUTSIDE) == []
            assert shown.locator(".why").bounding_box()["y"] < 400
    assert len(backgrounds) == 2


def test_the_keyboard_reaches_a_section_and_opens_its_folds(calc, model, page):
    proven(calc, model)
    shown = page()
    for _ in ("Verdict", "Plan", "Timeline"):
        shown.keyboard.press("Tab")
    assert shown.locator(":focus").inner_text() == "Timeline"
    shown.keyboard.press("Enter")
    shown.keyboard.press("Tab")
    assert shown.locator(":focus").inner_text().startswith("Preparation")
    assert shown.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    entry = shown.locator("#timeline").get_by_text("Goal: Make double() right")
    assert not entry.is_visible()
    shown.keyboard.press("Enter")
    assert entry.is_visible()


def test_markup_is_shown_and_not_run(calc, page):
    name = MARKUP.partition("<script")[0]
    worker = calc.worker(writes({"calc.py": FIXED, name: MARKUP}) + f"print({MARKUP!r})")
    calc.boundline("run", MARKUP, worker, f"--check={GREP}")
    shown = page()
    shown.evaluate(OPEN_ALL)
    assert shown.locator("h1").inner_text() == MARKUP and MARKUP in shown.title()
    assert name in shown.locator(".file summary code").all_inner_texts()
    assert MARKUP in shown.locator("#timeline pre").all_inner_texts()
    assert shown.locator("img, script").count() == 0


def test_the_policy_would_stop_a_script_that_got_in(calc, browser):
    calc.boundline("init")
    calc.boundline("goal", "Fix it")
    path = Path(calc.boundline("report", "--json").json["path"])
    path.write_text(path.read_text().replace("<main>", "<main><script>document.title = 'ran'</script>"))
    with browser.new_page(offline=True) as shown:
        shown.goto(path.as_uri())
        assert (shown.locator("script").count(), shown.title()) == (1, "No plan yet: Fix it")


def test_of_a_thousand_steps_only_those_that_are_opened_are_laid_out(calc, model, page):
    calc.write({"log.txt": "END\n"})
    edits = [call("edit_file", path="log.txt", old="END", new=f"line {n}\nEND") for n in range(1000)]
    model.replies = [*edits, EDIT, FINISH]
    assert run_model(calc, check=GREP).exit_code == 0
    shown = page()
    steps = shown.locator(".entries > li", has_text="edit log.txt")
    assert (steps.count(), steps.filter(visible=True).count()) == (1000, 0)
    shown.get_by_text("Step 1, attempt 1", exact=True).click()
    assert 0 < steps.filter(visible=True).count() <= 50
    shown.locator("#timeline .more", has_text="edit log.txt").last.locator("> summary").click()
    assert steps.last.is_visible()

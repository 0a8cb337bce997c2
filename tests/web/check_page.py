"""The playground, as someone uses it in Chromium. `make test-web` runs this."""

import json
import re
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from browser import ENTER, HOME, LEFT, RIGHT, ROOT, TAB, playground

MODEL = ROOT / "tests/fixtures/models/llama.gguf"
MARKUP = "<img src=x onerror=document.title=1><b>bold</b>&amp;"


@pytest.fixture(scope="module")
def browser():
    with playground() as running:
        yield running


@pytest.fixture
def page(browser):
    browser.open()
    yield browser
    assert browser.log() == []


def check_order(text):
    order = json.loads(text)
    assert list(order) == ["product", "quantity", "city", "shipping"]
    assert order["quantity"] >= 1
    assert order["shipping"] in {"standard", "express"}


def use_model(page, path=MODEL):
    page.choose("model")
    page.type("#file", str(path))


def test_random_scores_give_a_valid_document_only_under_the_guide(page):
    first = page.output()
    check_order(first)
    assert page.texts(".badge") == ["✓ Valid", "✗ Invalid"]
    with pytest.raises(json.JSONDecodeError):
        json.loads(page.output("unmasked"))
    page.click("#reseed")
    assert page.output() != first
    page.fill("#seed", 1)
    assert page.output() == first


def test_both_sides_meet_the_same_scores(page):
    page.choose("regex")
    page.fill("#temperature", 0)
    page.fill("#limit", 12)
    page.fill("#source", "(?s).*")
    assert page.output() == page.output("unmasked") != ""
    assert page.texts(".badge") == ["✓ Valid", "✓ Valid"]


def test_the_document_closes_at_any_limit_until_none_fits(page):
    page.fill("#limit", 1)
    least = int(re.search(r"needs (\d+) tokens, but the limit is 1$", page.text("#problem"))[1])
    for limit in (least, least + 1, least + 5, 128):
        page.fill("#limit", limit)
        check_order(page.output())
        assert len(page.texts("#masked pre span")) <= limit
        assert page.text("#problem") == ""
        assert bool(page.texts(".steered")) == (limit < 128)


@pytest.mark.parametrize(
    ("kind", "text", "line", "marked", "message"),
    [
        ("schema", '{\n"type": }', '"type": }', "}", "line 2, column 9"),
        ("schema", '{"items": {\n"minimum": "1"\n}}', '"minimum": "1"', '"minimum"', "/items"),
        ("regex", "ab(c", "ab(c", "(", "an unclosed ("),
        ("grammar", 'root ::= a\na ::= "x" b', 'a ::= "x" b', "b", "the rule b is not defined"),
    ],
)
def test_an_error_is_shown_in_its_place(page, kind, text, line, marked, message):
    page.choose(kind)
    page.fill("#source", text)
    assert (page.texts(".faulty"), page.texts("mark")) == ([line], [marked])
    assert message in page.text("#guide-message.problem")
    page.click("#examples button")
    assert page.texts("mark, #guide-message.problem, .stale") == []


def test_each_step_shows_what_is_allowed(page):
    page.choose("regex")
    page.fill("#source", "[XY]Z")
    assert sorted(page.texts("#allowed code")) == ["X", "Y"]
    assert page.text("#allowed-title").startswith("Allowed: 2 of ")
    assert page.text("#chart .chosen code") == page.text(".current") == page.output()[0]
    page.click("#next")
    assert page.texts("#allowed code") == page.texts(".current") == ["Z"]
    page.click("#masked pre .end")
    assert page.texts("#allowed code") == ["‹end›"]


def test_the_keyboard_reaches_and_works_every_control(page):
    page.press(TAB, RIGHT)
    page.press(TAB, TAB, TAB, ENTER)
    assert re.fullmatch("#[0-9a-f]{6}", page.output())
    reached = []
    while "next" not in reached and len(reached) < 20:
        page.press(TAB)
        reached.append(page.run("return document.activeElement.id || document.activeElement.name"))
        if reached[-1] == "limit":
            page.press(LEFT)
        if reached[-1] == "step":
            page.press(HOME, RIGHT, RIGHT)
    controls = ["scores", "seed", "temperature", "reseed", "limit", "previous", "step", "next"]
    assert [name for name in reached if name] == controls
    page.press(ENTER)
    assert page.text("#limit-value") == "63"
    assert page.text("#step-value").startswith("4 / ")


def test_a_model_runs_and_its_masked_tokens_are_struck_out(page):
    use_model(page)
    page.fill("#limit", 100)
    check_order(page.output())
    assert "331 tokens" in page.text("#model-message")
    script = """return [...document.querySelectorAll("#chart li")].map((row) => [row.className,
        getComputedStyle(row.firstChild).textDecorationLine, row.children[1].offsetWidth])"""
    rows = page.run(script)
    assert {(name, line) for name, line, _ in rows} == {
        ("masked", "line-through"),
        ("chosen", "none"),
    }
    widths = [width for _, _, width in rows]
    assert widths == sorted(widths, reverse=True) and widths[0] > widths[-1]


def test_markup_from_a_model_or_its_file_stays_text(page, tmp_path):
    named = tmp_path / "<img src=x>.gguf"
    named.write_text("This is no model.")
    use_model(page, named)
    assert page.text("#model-message.problem").startswith("<img src=x>.gguf: ")
    assert page.texts("main img") == []
    page.type("#file", str(MODEL))
    page.choose("grammar")
    page.fill("#source", f'root ::= "{MARKUP}"')
    assert page.output() == MARKUP
    # One token that is a whole tag, which this vocabulary lacks.
    page.choose("random")
    page.fill("#source", 'root ::= "<b>"')
    assert "<b>" in page.texts("#allowed code")
    assert page.texts("main img, main b") == []
    assert page.run("return document.title") == "tokenloom playground"


def test_stop_ends_the_work_and_a_change_starts_it_again(page):
    use_model(page)
    page.fill("#limit", 100)
    before = page.output()
    script = """document.querySelector("#reseed").click();
        document.querySelector("#stop").click();"""
    page.run(script)
    assert page.text("#status").startswith("Stopped")
    page.fill("#seed", 1)
    assert page.output() == before
    assert page.texts(".badge")[0] == "✓ Valid"


@pytest.mark.parametrize("width", [320, 390, 800])
def test_nothing_is_wider_than_a_small_screen(page, width):
    page.open(width=width, height=700)
    page.choose("model")
    script = """return [...document.querySelectorAll("body *:not(.editor *)")]
        .filter((it) => it.getBoundingClientRect().right > arguments[0])
        .map((it) => it.outerHTML)"""
    assert page.run(script, width) == []


def test_the_page_loads_only_itself_and_its_policy_stops_anything_else(page):
    use_model(page)
    loaded = page.run("return performance.getEntriesByType('resource').map((it) => it.name)")
    assert loaded and all(name.startswith(page.address) for name in loaded)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(page.address + "playground/worker.js") as response:
        assert "default-src 'none';" in response.headers["Content-Security-Policy"]

    heard = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.path)
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Listener) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        script = "return fetch(arguments[0], {mode: 'no-cors'}).then(() => 'sent', () => 'stopped')"
        outcome = page.run(script, f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    assert (outcome, heard) == ("stopped", [])
    assert any("Content Security Policy" in line for line in page.log())

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import gatit

ATTACK = "<script>window.attacked=1</script><img src=x onerror=window.attacked=1>"


@pytest.fixture(scope="module")
def predictor(model_folder):
    predictor = gatit.load(model_folder)
    asthma = predictor.labels.index("J45")
    predictor.labels.names[asthma] += ATTACK
    predictor.graph.names[predictor.labels.nodes[asthma]] += ATTACK
    return predictor


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context(bypass_csp=True) as context:  # the page must be safe without that second line of defence
        yield context.new_page()


def test_a_note_typed_by_keyboard_comes_back_highlighted_and_stays_text(page, serve_without_ray, predictor):
    address, requested = serve_without_ray(predictor), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(address)
    note = f"😀 患者咳嗽三天。Reports wheezing and chest tightness. Denies fever. {ATTACK}"
    expect(page.get_by_label("pulse")).to_be_visible()
    page.keyboard.insert_text(note)
    page.keyboard.press("Tab")
    page.keyboard.type("30")
    page.keyboard.press("Control+Enter")

    expect(page.locator("#diagnoses label").first).to_contain_text(f"Asthma{ATTACK}")
    assert page.locator("#note").text_content() == f"Note{note}"
    assert "wheezing" in page.locator("#note mark.for").all_text_contents()
    assert page.locator("#note .finding.absent").all_text_contents() == ["fever"]
    expect(page.locator("#evidence")).to_contain_text(f"wheezing → symptom of → Asthma{ATTACK}")
    expect(page.locator("#subgraph g.for", has_text="wheezing")).to_be_visible()
    assert page.locator("#subgraph path.for").count() > 0
    assert page.evaluate("window.attacked") is None and page.locator("main script, main img").count() == 0
    assert all(url.startswith(address) for url in requested)

    page.get_by_role("button").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#chosen")).not_to_contain_text("Asthma")


def test_asks_for_the_key_and_shows_errors(page, serve_without_ray, predictor, monkeypatch):
    monkeypatch.setenv("GATIT_API_KEY", "a-key-of-enough-characters")
    page.goto(serve_without_ray(predictor))
    expect(page.get_by_role("alert")).to_contain_text("needs its API key")
    page.get_by_label("API key").fill("a-key-of-enough-characters")
    page.keyboard.press("Tab")
    expect(page.get_by_label("pulse")).to_be_visible()
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("no text")

"""Reading the summary in a browser."""

from playwright.sync_api import expect

expect.set_options(timeout=60_000)
PHONE = {"width": 340, "height": 700}


def shown(page, count):
    """Returns the numbers of the lines on the page, once it reports `count` matches and has drawn them."""
    page.wait_for_function("count => shown.value.startsWith(`${count} of`) && !results.ariaBusy", arg=f"{count:,}")
    expect(page.locator("#results li")).to_have_count(min(count, 500))
    return page.eval_on_selector_all("#results li", "lines => lines.map((line) => Number(line.dataset.line))")


def search(page, words, count):
    page.fill("#search", words)
    page.wait_for_function("words => new URLSearchParams(location.hash.slice(1)).get('search') == words", arg=words)
    page.evaluate("() => update()")
    return shown(page, count)


def is_loaded(page, selector):
    return page.wait_for_function("selector => document.querySelector(selector)?.naturalWidth > 0", arg=selector)


def at_top(page, number):
    """Waits until the viewer's text starts with this page."""
    top = f"reading.querySelector('[data-page=\"{number}\"]')?.getBoundingClientRect().top"
    page.wait_for_function(f"() => Math.abs({top} - reading.getBoundingClientRect().top) < 20")
    expect(page.locator("#page")).to_have_value(str(number))

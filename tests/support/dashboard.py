"""Ways to use the dashboard by keyboard."""

import pytest
from playwright.sync_api import expect


def reach(page, target):
    """By the Tab key alone."""
    expect(target).to_be_visible()
    for _ in range(150):
        if target.locator(":scope:focus").count():  # no script may run in a report
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard cannot reach {target}")


def press(page, name, role="button", within=None):
    reach(page, (within or page).get_by_role(role, name=name).first)
    page.keyboard.press("Enter")


def go(page, section):
    page.locator(".bar nav").get_by_role("link", name=section).click()
    expect(page.locator("h1")).to_have_text(section)


def on_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    too_wide = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText)"
    found = page.locator("html, .scroll").evaluate_all(too_wide)
    assert not found, found

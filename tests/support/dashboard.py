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

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from support.jupyter import NoBrowser, launch_chromium, running_lab

expect.set_options(timeout=30_000)


# Not for the whole session: while Playwright runs, other tests cannot start an event loop of their own.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch_chromium(playwright)
        except NoBrowser as reason:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(reason))
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture(scope="module")
def lab(browser, request):
    """The JupyterLab that all test files in one process share. It starts only if there is a browser."""
    return request.getfixturevalue("server")

import pytest
from helpers.browser import PROGRAMS, launched, opened
from helpers.serving import Server


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    with launched(request.param) as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ["-m", "whisper-base", "-m", "moonshine-tiny"]
    with Server(tmp_path_factory.mktemp("page"), *flags) as running:
        yield running


@pytest.fixture
def blank(browser, server):
    """The page, with nothing stored."""
    with opened(browser, server) as page:
        yield page

"""Who may call the server: keys, host names and origins."""

import pytest
from helpers.serving import Server
from helpers.uploads import KEY, ask


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    flags = ["--allow-host", "Speech.Home", "--allow-origin", "https://notes.example/"]
    with Server(tmp_path_factory.mktemp("keyless"), *flags) as running:
        yield running


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("locked"), "--api-key", KEY) as running:
        yield running


@pytest.mark.parametrize(
    ("headers", "flag"),
    [
        ({"Host": "localhost:1"}, None),
        ({"Host": "[::1]"}, None),
        ({"Host": "speech.home"}, None),
        ({"Host": "rebound.example"}, "--allow-host"),
        ({"Host": "localhost.example"}, "--allow-host"),
        ({"Host": "["}, "--allow-host"),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, None),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, "--allow-origin"),
        ({"Origin": "https://notes.example"}, None),
        ({"Origin": "https://other.example"}, "--allow-origin"),
        ({"Origin": "null"}, "--allow-origin"),
    ],
    ids=str,
)
def test_without_a_key_a_refusal_names_the_flag_that_allows_it(keyless, headers, flag):
    response = ask(keyless, **headers)
    assert response.status == (403 if flag else 200)
    if flag:
        assert flag in response.body.decode()
        assert "status=403" in keyless.last_line(f"allow_with={flag}")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "asr:8000"}, 200),
        ({"Origin": "tauri://localhost"}, 200),
        ({"Origin": "null"}, 200),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Host": "asr:8000", "Authorization": "Bearer wrong"}, 401),
        ({"Host": "asr:8000", "Authorization": ""}, 403),
        ({"Origin": "https://other.example", "Authorization": ""}, 403),
    ],
    ids=str,
)
def test_the_right_key_passes_from_anywhere(locked, headers, status):
    assert ask(locked, **headers).status == status


def test_a_preflight_passes_for_an_allowed_site_or_where_a_key_will_be_asked(keyless, locked):
    for server, origin, allowed in (
        (keyless, "https://notes.example", "https://notes.example"),
        (keyless, "https://other.example", None),
        (locked, "app://obsidian.md", "*"),
    ):
        asked = {"Origin": origin, "Authorization": "", "Access_Control_Request_Method": "POST"}
        assert ask(server, "OPTIONS", **asked).getheader("Access-Control-Allow-Origin") == allowed


def test_a_key_may_have_any_letters(tmp_path):
    with Server(tmp_path, "--api-key", "ключ à") as server:
        assert ask(server, Authorization="Bearer ключ à".encode()).status == 200
        assert ask(server, Authorization="Bearer ключ á".encode()).status == 401

"""The page's own routes. The browser tests cover what the page does with them."""

import json

import pytest
from helpers.audio import join, wav
from helpers.fake import SAMPLE_TEXT, FakeModel, say, transcriber_of
from starlette.testclient import TestClient

from asr_runtime.apps.server.app import create_app
from asr_runtime.apps.server.service import Service
from asr_runtime.apps.server.settings import Settings
from asr_runtime.options import Options


@pytest.fixture
def transcriber():
    return transcriber_of(FakeModel())


@pytest.fixture
def client(transcriber):
    service = Service([transcriber], Options(fillers=False), Settings(max_minutes=0.2))
    return TestClient(create_app(service), base_url="http://localhost")


def test_about_gives_the_servers_flags_and_is_never_cached(client):
    response = client.get("/page/about")
    assert response.json()["defaults"] == {"diarize": False, "verify": False, "fillers": False}
    assert response.headers["Cache-Control"] == "no-store"


def test_the_pages_options_reach_the_transcriber(client, transcriber, monkeypatch):
    asked, transcribe = [], transcriber.transcribe

    def spy(audios, options):
        asked.append(options)
        return transcribe(audios, options.updated(verify=False, speakers=None))  # No more models.

    monkeypatch.setattr(transcriber, "transcribe", spy)
    fields = dict.fromkeys(("verify", "fillers", "numerals"), "true")
    fields |= {"hotwords": "Zoë\r\nNew York, Perth", "speakers": "2-3"}
    response = client.post("/page/transcribe", data=fields, files={"file": wav(say(SAMPLE_TEXT))})
    last = json.loads(response.text.splitlines()[-1])
    assert (last["type"], last["text"]) == ("done", SAMPLE_TEXT)
    (options,) = asked
    assert (options.verify, options.fillers, options.numerals) == (True, True, True)
    assert (options.hotwords, options.speakers) == (("Zoë", "New York", "Perth"), (2, 3))


@pytest.mark.parametrize(
    ("files", "status"),
    [({"file": ("a.txt", b"words")}, 400), ({"file": wav(join(20))}, 413), (None, 400)],
    ids=["not audio", "too long", "no file"],
)
def test_a_copy_is_refused_as_a_transcription_would_be(client, files, status):
    assert client.post("/page/copy", files=files).status_code == status


def test_stopping_a_job_that_has_ended_does_nothing(client):
    assert client.post("/page/stop/gone").status_code == 200

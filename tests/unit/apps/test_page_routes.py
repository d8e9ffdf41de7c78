"""The page's own routes. The browser tests cover what the page does with them."""

import json

import pytest
from helpers.audio import RATE, join, wav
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


def aligned(client, text, start=3, end=9):
    audio = wav(join(0.5, say("Lazy dog."), 4, say(SAMPLE_TEXT), 2))
    fields = {"text": text, "start": start, "end": end}
    return client.post("/page/align", data=fields, files={"file": audio})


def test_a_text_is_timed_within_a_part_of_the_recording(client):
    words = aligned(client, "brown fox jumps over lazy dog.").json()
    assert words[0]["start"] == pytest.approx(4.5 + len(say("Lazy dog quick")) / RATE, abs=0.05)
    assert [word["doubtful"] for word in words] == [False] * 6
    assert aligned(client, "Nothing of this kind was ever said there.").json() == []
    assert [aligned(client, "Dog.", end=end).status_code for end in (3, 4000, "nan")] == [400] * 3
    assert aligned(client, " ").status_code == 400


def test_missing_speaker_models_are_named_without_their_path(tmp_path):
    (path := tmp_path / "voices.onnx").write_bytes(b"damaged")
    transcriber = transcriber_of(FakeModel(), speaker_model=path)
    app = create_app(Service([transcriber], Options(), Settings()))
    response = TestClient(app, base_url="http://localhost").post(
        "/page/transcribe", data={"diarize": "true"}, files={"file": wav(say(SAMPLE_TEXT))}
    )
    assert (response.status_code, "voices.onnx" in response.text) == (503, False)
    assert "the models that find speakers" in response.json()["error"]["message"]

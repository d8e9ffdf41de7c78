"""The server under load, and on a real model."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import psutil
import pytest
from helpers.audio import join, wav
from helpers.commands import wait_until
from helpers.realtime import COMPLETED, DELTA, append, session, transcripts, until
from helpers.scoring import words
from helpers.serving import Server
from helpers.speech import SENTENCES, say, sentences
from helpers.uploads import KEY, begin_upload, finish_upload, transcribe

TEXT = "The quick brown fox jumps over the lazy dog."


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("open"), "-m", "whisper-tiny", command="asr-runtime"
    ) as running:
        yield running


def test_language_prompt_and_translation_reach_the_model(server, speech):
    german = speech.folder / "multilingual/fleurs-de-004.ogg"
    assert transcribe(server, german, response_format="verbose_json").language == "german"
    assert transcribe(server, language="fr", response_format="verbose_json").language == "french"
    english = server.client().audio.translations.create(file=german, model="whisper-1")
    assert {"the", "of"} <= set(words(english.text).split())
    file = wav(join(0.5, say("Please call Kathryn today."), 0.5))
    assert "Cathryn" not in transcribe(server, file).text
    assert "Cathryn" in transcribe(server, file, prompt="Cathryn is here. I spoke to Cathryn.").text


@pytest.mark.parametrize(
    "turn_detection", [{"type": "server_vad"}, None], ids=["found", "committed"]
)
def test_the_official_realtime_client_gets_each_turn(strict, turn_detection):
    events = []
    with session(strict, KEY, turn_detection=turn_detection) as connection:
        for text in SENTENCES[:3]:
            append(connection, join(0.3, say(text), 1))
            if not turn_detection:
                connection.input_audio_buffer.commit()
            events += (turn := until(connection, COMPLETED))
            assert words("".join(e.delta for e in turn if e.type == DELTA)) == words(text)
    assert list(map(words, transcripts(events))) == list(map(words, SENTENCES[:3]))


def test_hotwords_are_keywords_between_commas(server):
    file = wav(join(0.5, say("Please call Kathryn today."), 0.5))
    assert "Kathryn" not in transcribe(server, file).text
    for fields in ({"keywords": ["Zed", "Kathryn"]}, {"hotwords": "Zed, Kathryn"}):
        assert "Kathryn" in transcribe(server, file, extra_body=fields).text


def test_a_long_upload_lets_short_ones_by_and_stops_when_its_client_leaves(server):
    hour = wav(np.tile(sentences(6)[0], 160))[1]
    connection, _ = begin_upload(server, hour)
    assert [transcribe(server).text for _ in range(2)] == [TEXT] * 2
    assert server.health()["requests"] >= 1
    process = psutil.Process(server.process.pid)
    before = process.cpu_times().user
    connection.close()
    server.settle()
    assert process.cpu_times().user - before < 20, "finishing the hour would take minutes"


def test_past_the_queue_requests_get_429_and_none_is_mixed_up(strict):
    files = [wav(join(0.3, say(text), 0.3)) for text in SENTENCES]
    alone = [transcribe(strict, file).text for file in files]
    assert list(map(words, alone)) == list(map(words, SENTENCES))
    strict.settle()
    held = [begin_upload(strict, data, 0.5) for _, data in files[:2]]
    wait_until(lambda: strict.health()["requests"] == 2)
    refused, all_refused = [], threading.Barrier(21, timeout=120)

    def insist(number):
        with pytest.raises(openai.RateLimitError) as caught:
            transcribe(strict, files[number % 6])
        refused.append(caught.value.response.headers["Retry-After"])
        all_refused.wait()
        patient = strict.client(KEY).with_options(max_retries=100)
        return patient.audio.transcriptions.create(file=files[number % 6], model="whisper-1").text

    with ThreadPoolExecutor(20) as clients:
        texts = clients.map(insist, range(20))
        all_refused.wait()
        assert [finish_upload(*upload)["text"] for upload in held] == alone[:2]
        assert list(texts) == [alone[number % 6] for number in range(20)]
    assert refused == ["1"] * 20
    strict.settle()


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    flags = ["-l", "en", "--api-key", KEY, "--queue-size", 2]
    with Server(tmp_path_factory.mktemp("strict"), *flags, command="asr-runtime") as running:
        yield running


def test_verbose_json_has_the_models_own_tokens(server):
    (segment,) = transcribe(server, response_format="verbose_json").segments
    assert (segment.text, segment.tokens[:2], len(segment.tokens)) == (" " + TEXT, [440, 1702], 10)

"""The HTTP side, with the fake model, and OpenAI's own client where it can say what is wanted."""

import json
import signal
import socket
import urllib.request

import numpy as np
import openai
import pytest
import srt
import webvtt
from helpers.audio import RATE, SAMPLE, encode, join, silence, wav
from helpers.commands import assert_one_line, run, wait_until
from helpers.containers import mux
from helpers.fake import SAMPLE_TEXT, SAMPLE_WORDS, sentences
from helpers.needs import posix_only
from helpers.scoring import words
from helpers.serving import Server
from helpers.uploads import KEY, ask, begin_upload, finish_upload, multipart, transcribe

from asr_runtime.apps.server.openai_replies import warning_headers
from asr_runtime.audio.reading.inputs import open_audio


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("open"), "-m", "whisper-tiny") as running:
        yield running


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    flags = ["-m", "moonshine-tiny", "--api-key", KEY, "--queue-size", 2]
    flags += ["--max-upload-mb", 4, "--max-minutes", 1.5]
    with Server(tmp_path_factory.mktemp("strict"), *flags) as running:
        yield running


def test_every_response_format(server):
    assert transcribe(server).text == SAMPLE_TEXT
    assert transcribe(server, response_format="text") == SAMPLE_TEXT + "\n"
    cues = srt.parse(transcribe(server, response_format="srt"))
    assert words(" ".join(cue.content for cue in cues)) == SAMPLE_WORDS
    cues = webvtt.from_string(transcribe(server, response_format="vtt", language="en"))
    assert words(" ".join(cue.text for cue in cues)) == SAMPLE_WORDS


def test_json_names_the_languages(server):
    assert [language.code for language in transcribe(server).languages] == ["en"]
    *_, done = transcribe(server, stream=True)
    assert [language.code for language in done.languages] == ["en"]


@pytest.mark.parametrize("table", [{"brown fox": "Firefox"}, '{"brown fox": "Firefox"}'])
def test_replacements_as_a_dict_or_as_json(server, table):
    text = transcribe(server, extra_body={"replacements": table}).text
    assert text == SAMPLE_TEXT.replace("brown fox", "Firefox")


def test_verbose_json_fits_openais_own_types(server):
    def verbose(**fields):
        result = transcribe(server, response_format="verbose_json", temperature=0, **fields)
        return type(result).model_validate(result.to_dict())

    plain = verbose()
    assert (plain.language, plain.text, plain.words) == ("english", SAMPLE_TEXT, None)
    (segment,) = plain.segments
    assert (segment.text, len(segment.tokens)) == (" " + SAMPLE_TEXT, len(SAMPLE_TEXT) + 1)
    assert -0.5 < segment.avg_logprob < 0 <= segment.start < segment.end <= plain.duration
    both = verbose(timestamp_granularities=["word", "segment"])
    assert [word.word for word in both.words] == SAMPLE_TEXT.split()
    assert both.segments == plain.segments
    assert verbose(timestamp_granularities=["word"]).segments is None


@pytest.mark.parametrize("format", ["json", "text", "srt", "vtt", "verbose_json", "stream"])
def test_every_response_warns_of_a_track_that_was_not_read(server, sample, format):
    file = "film.mkv", mux("matroska", sample, sample, titles=["", "日本語"])
    fields = {"stream": True} if format == "stream" else {"response_format": format}
    create = server.client(KEY).audio.transcriptions.with_streaming_response.create
    with create(file=file, model="whisper-1", **fields) as response:
        (warning,) = json.loads(response.headers["Transcript-Warnings"])
    assert "it also has track 2 (日本語)" in warning


def test_the_header_of_warnings_stays_short():
    assert warning_headers([]) == {}
    (header,) = warning_headers(["at 1.0 s: sound is missing"] * 500).values()
    *kept, rest = json.loads(header)
    assert len(header) < 2100
    assert rest.startswith(f"{500 - len(kept)} more")


def test_a_range_and_split_channels(server):
    audio, spoken = sentences(4, gap=2)
    file = wav(np.stack([audio * (np.arange(len(audio)) // (10.5 * RATE) == n) for n in (0, 1)], 1))
    extra = {"start": "0:06", "end": 16, "split_channels": True}
    result = transcribe(server, file, response_format="verbose_json", extra_body=extra)
    heard = [(s.speaker, s.text.strip(), s.start) for s in result.segments]
    said = zip("AB", spoken[1:3], strict=True)
    assert heard == [(name, text, pytest.approx(at, abs=0.2)) for name, (text, at, _) in said]
    assert result.usage.seconds == 10
    for extra in ({"start": "soon"}, {"track": 2}, {"start": 99}):
        with pytest.raises(openai.BadRequestError, match=next(iter(extra))):
            transcribe(server, file, extra_body=extra)


def test_streaming(server):
    file = wav(sentences(4, gap=2)[0])
    *deltas, done = transcribe(server, file, stream=True)
    assert [event.type for event in deltas] == ["transcript.text.delta"] * 4
    assert done.type == "transcript.text.done"
    assert "".join(event.delta for event in deltas) == done.text == transcribe(server, file).text


def test_openais_model_names_mean_the_served_model_and_no_other_does(server):
    assert [model.id for model in server.client().models.list()] == ["whisper-tiny", "whisper-1"]
    assert server.client().models.retrieve("whisper-1").object == "model"
    for name in ("gpt-4o-mini-transcribe", "whisper-tiny", "openai/whisper-tiny"):
        assert transcribe(server, model=name).text == SAMPLE_TEXT
    for name in ("whisper-base", "acme/model", str(SAMPLE.parent)):
        with pytest.raises(openai.NotFoundError) as caught:
            transcribe(server, model=name)
        assert (caught.value.code, caught.value.param) == ("model_not_found", "model")


@pytest.mark.parametrize(
    ("fields", "status", "phrase"),
    [
        ({"file": ("a.wav", b"just some text\n" * 100_000)}, 400, "not audio"),
        ({"file": ("a.wav", b"just text"), "stream": True}, 400, "not audio"),
        ({"file": ("a.wav", b"")}, 400, "empty"),
        ({"file": ("a.wav", bytes(5_000_000))}, 413, "limit of 4 MB"),
        ({"file": wav(silence(100))}, 413, "limit of 1.5 minutes"),
        ({"key": "wrong"}, 401, "API key"),
        ({"response_format": "docx"}, 400, "response_format cannot be 'docx'"),
        ({"response_format": "srt", "stream": True}, 400, "stream needs"),
        ({"timestamp_granularities": ["word"]}, 400, "verbose_json"),
        ({"language": "klingonese"}, 400, "unknown language"),
        ({"temperature": "warm"}, 400, "temperature must be a number"),
        ({"prompt": "a" * 40_000}, 400, "prompt is over 32 KB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_answer_and_leaves_nothing(strict, fields, status, phrase):
    with pytest.raises(openai.APIStatusError, match=phrase) as caught:
        transcribe(strict, **fields)
    assert caught.value.status_code == status
    assert caught.value.body.keys() == {"message", "type", "param", "code"}
    strict.settle()
    assert transcribe(strict).text == SAMPLE_TEXT


def test_requests_that_no_client_library_would_send(strict):
    path, form = "/v1/audio/transcriptions", "multipart/form-data; boundary=edge"
    unannounced = iter([multipart(bytes(5_000_000))])  # Chunked, so no header gives its size away.
    for response, status in (
        (ask(strict, "POST", path, unannounced, Content_Type=form), 413),
        (ask(strict, "POST", path, b"{}", Content_Type="application/json"), 400),
        (ask(strict, "POST", path, b"nonsense", Content_Type=form), 400),
        (ask(strict, "GET", path), 405),
        (ask(strict, "GET", "/page/files/..%2Fapp.py"), 404),
        (ask(strict, "POST", "/page/render/srt", b"[]"), 400),
    ):
        assert (response.status, bool(json.loads(response.body)["error"]["message"])) == (
            status,
            True,
        )
    strict.settle()


def test_a_refusal_reaches_a_client_that_closes_after_each_request(strict):
    request = urllib.request.Request(f"{strict.url}/v1/audio/transcriptions", bytes(30_000_000))
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(request)


def test_a_length_that_is_only_guessed_does_not_count_against_the_limit(strict, sample, tmp_path):
    """Raw AAC is measured by its first frames' bit rate, and silence has next to none."""
    path = encode(tmp_path / "a.aac", join(25, *[sample] * 4), "aac", format="adts")
    with open_audio(path, RATE, print) as source:
        assert source.seconds > 90
    assert words(transcribe(strict, path).text).startswith(SAMPLE_WORDS)


def test_a_playlist_opens_nothing(strict):
    with socket.create_server(("127.0.0.1", 0)) as bait:
        bait.setblocking(False)
        for target in (f"http://127.0.0.1:{bait.getsockname()[1]}/a.flac", SAMPLE):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{target}\n#EXT-X-ENDLIST\n"
            for name, text in (
                ("a.m3u8", hls),
                ("a.txt", f"ffconcat version 1.0\nfile {target}\n"),
            ):
                with pytest.raises(openai.BadRequestError):
                    transcribe(strict, (name, text.encode()))
        with pytest.raises(BlockingIOError):
            bait.accept()


def test_a_file_that_is_cut_short_says_so(strict, sample):
    name, data = wav(join(sample, 3))
    result = transcribe(strict, (name, data[:-40_000]))
    assert (result.text, "cut short" in result.warnings[0]) == (SAMPLE_TEXT, True)


def test_a_client_that_vanishes_mid_upload_leaves_nothing(strict):
    connection, _ = begin_upload(strict, bytes(3_000_000), 0.7)
    wait_until(strict.spooled)
    connection.close()
    strict.settle()
    assert transcribe(strict).text == SAMPLE_TEXT


@posix_only
def test_sigterm_finishes_what_is_running(tmp_path, sample):
    with Server(tmp_path, "-m", "moonshine-tiny") as server:
        upload = begin_upload(server, wav(sample)[1], 0.5)
        wait_until(lambda: server.health()["requests"])
        server.process.send_signal(signal.SIGTERM)

        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", server.port)) != 0

        wait_until(is_closed)
        assert finish_upload(*upload)["text"] == SAMPLE_TEXT
        assert server.process.wait(60) == 0


def test_wrong_calls_get_one_line(server):
    assert_one_line(run("fake-asr-runtime", "serve", "--port", server.port), 1, "cannot listen")
    assert_one_line(run("fake-asr-runtime", "serve", "--queue-size", 0), 2, "--queue-size")
    assert_one_line(
        run("fake-asr-runtime", "serve", env={"ASR_RUNTIME_API_KEY": ""}), 2, "key is empty"
    )

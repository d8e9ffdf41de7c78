"""When `auto` cannot have its models, or no longer needs them."""

import pickle
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest
from helpers.audio import RATE, join
from helpers.auto import ENGLISH, JAPANESE, TURKISH, changed, misheard, outline
from helpers.commands import wait_until
from helpers.fake import say
from helpers.reruns import ctrl_c, record, rerun, rerun_with

from asr_runtime import ModelError, Recognizer, Transcript
from asr_runtime.apps.server.models import ServedModel
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.seam import Attempt
from asr_runtime.options import Options
from asr_runtime.pipeline.running import loaded, retries
from asr_runtime.pipeline.transcriber import Transcriber
from asr_runtime.store.catalogue import GRANITE, PARAKEET
from asr_runtime.store.lineup import BASE, SMALL, TURBO

INTO_FOLDER = ("a.wav", "-o", "out", "-f", "txt,json", "-m", "auto")


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


NUMBERS = ", 967 MB to settle a disputed number"


def offline(hub, *present):
    hub.present, hub.is_online = {*present}, False


def stored():
    return Transcript.from_json(Path("out/a.json").read_bytes())


def test_a_download_comes_with_word_of_those_that_may_follow(hub):
    Recognizer().transcribe(say(TURKISH))
    assert hub.downloaded == [PARAKEET, BASE, TURBO]
    assert [outlook.partition(": ")[2].removesuffix(NUMBERS) for outlook in hub.outlooks] == [
        "946 MB to check doubtful words, 290 MB to name languages, 1.6 GB to write other languages",
        "946 MB to check doubtful words, 1.6 GB to write other languages",
        "946 MB to check doubtful words",
    ]


@pytest.mark.parametrize(
    ("keywords", "outlook"),
    [
        ({"language": "en"}, f"946 MB to check doubtful words{NUMBERS}"),
        ({"language": "pl"}, ""),
        ({"language": "tr"}, ""),
        ({"task": "translate"}, ""),
    ],
)
def test_nothing_is_foretold_that_the_options_rule_out(hub, keywords, outlook):
    Recognizer().transcribe(say(ENGLISH), **keywords)
    assert hub.outlooks[0].partition(": ")[2] == outlook


@pytest.mark.parametrize("language", [None, "en"])
def test_a_lesser_writer_is_named_and_a_later_call_gets_the_best(hub, language):
    offline(hub, BASE)
    recognizer = Recognizer()
    for _ in range(3):
        (warning,) = recognizer.transcribe(say(ENGLISH), language=language).warnings
        assert warning == f"{PARAKEET} could not be had, so {BASE} wrote text in its place"
    hub.is_online = True
    result = recognizer.transcribe(say(ENGLISH), language=language)
    assert (outline(result), result.warnings) == ([(ENGLISH, "en", PARAKEET)], ())


def test_only_the_inputs_that_a_lack_concerns_are_warned_of_it(hub):
    offline(hub, PARAKEET, BASE)
    results = Recognizer().transcribe_many(map(say, [TURKISH, ENGLISH, TURKISH]))
    assert [TURBO in str(result.warnings) for result in results] == [True, False, True]
    assert hub.tried.count(TURBO) == 1


def test_a_stand_in_that_is_the_best_for_the_language_is_no_lack(hub):
    offline(hub, TURBO)
    assert Recognizer().transcribe(say(TURKISH)).warnings == ()


def test_doubts_that_went_unchecked_are_warned_of(hub):
    offline(hub, PARAKEET)
    changed(hub.models[PARAKEET], misheard(" dumps", 0.3))
    (warning,) = Recognizer().transcribe(say(ENGLISH), language="en").warnings
    assert warning == f"{GRANITE} could not be had, so nothing was used to check doubtful words"


def test_a_network_that_times_out_is_left_alone_for_ten_times_as_long(monkeypatch):
    now, attempts, tried = [0.0], retries.Retries(), []
    monkeypatch.setattr(retries, "time", type("", (), {"monotonic": lambda: now[0]}))

    def time_out():
        tried.append(now[0])
        now[0] += 10
        raise ModelError("timed out")

    while now[0] < 200:
        with pytest.raises(ModelError, match="timed out"):
            attempts.attempt(PARAKEET, time_out)
        now[0] += 1
    assert tried == [0, 11, 121]


def test_a_server_fetches_in_the_background_what_it_could_not_at_its_start(hub):
    offline(hub, BASE)
    served = ServedModel(Transcriber(ModelChoice("auto")), Options(language=("en",)))

    def writer():
        calls = served.transcriber.transcribe([say(ENGLISH)], served.options())
        return [each.result().segments[0].model for each in calls]

    assert writer() == [BASE]
    hub.is_online, line, build = True, threading.Event(), hub.build
    hub.build = lambda choice: (choice.name in hub.present or line.wait()) and build(choice)
    assert writer() == [BASE], "no request waits for the download"
    line.set()
    wait_until(lambda: writer() == [PARAKEET])


@pytest.mark.parametrize("writes_nonsense", [False, True])
def test_speech_that_no_model_at_hand_can_write_is_a_failure(hub, writes_nonsense):
    offline(hub, PARAKEET)
    if not writes_nonsense:
        lost = hub.models[PARAKEET].spoil
        hub.models[PARAKEET].spoil = lambda attempt, call: replace(
            attempt, words=tuple(w for w in lost(attempt, call).words if w.certainty > 0.5)
        )
    with pytest.raises(ModelError, match=r"no model at hand can write [23] s") as caught:
        Recognizer().transcribe(join(say(ENGLISH), 1, say(TURKISH)))
    kept = pickle.loads(pickle.dumps(caught.value)).transcript
    assert kept.text.startswith(ENGLISH)
    (warning,) = (each for each in kept.warnings if "no model at hand" in each)
    assert float(warning.split()[0]) == pytest.approx(len(say(ENGLISH)) / RATE + 1, abs=0.3)


def test_a_moment_of_it_in_a_long_recording_is_a_warning(hub):
    offline(hub, PARAKEET)
    result = Recognizer().transcribe(join(*[say(ENGLISH), 1] * 22, say(TURKISH)))
    assert (result.text.count(ENGLISH), "no model at hand" in str(result.warnings)) == (22, True)


def test_with_its_languages_given_a_lost_writer_is_only_unsure(hub):
    offline(hub, PARAKEET)
    result = Recognizer().transcribe(say(TURKISH), language=["en", "de"])
    assert result.segments[0].doubtful


def test_any_model_at_hand_that_knows_the_language_is_found(hub):
    offline(hub, PARAKEET, TURBO)
    assert outline(Recognizer().transcribe(say(TURKISH))) == [(TURKISH, "tr", TURBO)]
    offline(hub, PARAKEET, GRANITE)
    assert outline(Recognizer().transcribe(say(JAPANESE))) == [(JAPANESE, "ja", GRANITE)]


def test_a_rerun_redoes_a_lesser_transcript_once_the_best_model_can_be_had(hub, capsys):
    record("a.wav", ENGLISH)
    offline(hub, BASE)
    assert (rerun(*INTO_FOLDER), stored().segments[0].model) == (0, BASE)
    calls = len(hub.models[BASE].calls)
    assert (rerun(*INTO_FOLDER), len(hub.models[BASE].calls)) == (0, calls)
    assert f"since {PARAKEET} still cannot be had" in capsys.readouterr().err
    hub.is_online = True
    assert (rerun(*INTO_FOLDER), stored().segments[0].model, stored().warnings) == (0, PARAKEET, ())
    assert rerun(*INTO_FOLDER) == 0
    assert "1 skipped" in capsys.readouterr().err
    assert sorted(path.name for path in Path("out").glob("a.*")) == ["a.json", "a.txt"]


@pytest.mark.parametrize("texts", [[TURKISH], [TURKISH, ENGLISH, ENGLISH, ENGLISH]])
def test_a_rerun_redoes_speech_that_could_not_be_written(hub, texts):
    record("a.wav", *texts)
    offline(hub, PARAKEET)
    knows_english = hub.models[PARAKEET].spoil
    hub.models[PARAKEET].spoil = lambda attempt, call: (
        Attempt() if attempt.text == TURKISH else knows_english(attempt, call)
    )
    assert (rerun(*INTO_FOLDER), rerun(*INTO_FOLDER)) == (1, 1)
    assert not Path("out/a.txt").exists()
    if ENGLISH in texts:
        assert Path("out/a.txt.partial").read_text().count(ENGLISH) == 3
    hub.is_online = True
    assert (rerun(*INTO_FOLDER), stored().text) == (0, " ".join(texts))
    assert sorted(path.name for path in Path("out").glob("a.*")) == ["a.json", "a.txt"]


@pytest.mark.parametrize("comes_online", [False, True])
def test_a_lesser_models_half_is_resumed_only_by_that_model(hub, capsys, comes_online):
    record("a.wav", *[ENGLISH] * 8)
    offline(hub, BASE)
    assert rerun_with(ctrl_c, 4, *INTO_FOLDER) is None
    hub.is_online = comes_online
    assert rerun(*INTO_FOLDER) == 0
    assert ("resuming" in capsys.readouterr().err) != comes_online
    assert {segment.model for segment in stored().segments} == {PARAKEET if comes_online else BASE}


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(loaded, "IDLE_SECONDS", 0.05)


@pytest.mark.usefixtures("impatient")
def test_idle_models_are_let_go_of_and_loaded_again(hub):
    recognizer = Recognizer()
    recognizer.transcribe(say(TURKISH), task="translate")
    first = recognizer.transcribe(say(TURKISH))
    assert {name for name, _ in hub.opened} == {SMALL, PARAKEET, BASE, TURBO}
    wait_until(lambda: hub.in_memory == {PARAKEET})
    hub.opened.clear()
    assert recognizer.transcribe(say(TURKISH)) == first
    assert {name for name, _ in hub.opened} == {BASE, TURBO}


@pytest.mark.usefixtures("impatient")
def test_a_silent_stream_keeps_its_models(hub):
    recognizer = Recognizer()
    recognizer.transcribe(say(TURKISH), task="translate")
    with recognizer.stream(language="en"):
        wait_until(lambda: SMALL not in hub.in_memory)
        time.sleep(0.2)
        assert hub.in_memory == {PARAKEET, GRANITE, BASE}
    wait_until(lambda: hub.in_memory == {PARAKEET})


def test_a_model_that_is_running_is_not_loaded_twice(hub, monkeypatch):
    models = loaded.LoadedModels(ModelChoice("auto"))
    running = models.model(TURBO)
    monkeypatch.setattr(loaded, "IDLE_SECONDS", 0)
    models.let_go_of_idle()
    assert models.model(TURBO) is running
    del running
    models.let_go_of_idle()
    assert hub.in_memory == set()


@pytest.mark.usefixtures("no_collector")
def test_closing_lets_go_of_every_model_and_thread(hub):
    """The weights must not wait for the collector."""
    others = {*threading.enumerate()}
    with Recognizer() as recognizer:
        recognizer.transcribe(say(TURKISH))
        (watcher,) = (t for t in {*threading.enumerate()} - others if t.name == "asr-runtime-idle")
    wait_until(lambda: not hub.in_memory and not watcher.is_alive(), 10)

"""`auto` and the second opinion, on fakes of its models. Each hears the same seven words."""

import pickle
from dataclasses import replace

import pytest
from helpers.audio import join
from helpers.auto import ENGLISH, JAPANESE, TURKISH, changed, knowing, misheard, outline, sure_of
from helpers.fake import say
from helpers.scoring import words
from helpers.streams import finals, play

from asr_runtime import AsrError, Doubt, Partial, Recognizer, Transcript
from asr_runtime.apps.cli import main
from asr_runtime.apps.server.models import ServedModel
from asr_runtime.errors import ModelError
from asr_runtime.models.loading import room
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.seam import Attempt
from asr_runtime.options import Options
from asr_runtime.pipeline.running.loaded import LoadedModels
from asr_runtime.pipeline.running.supply import Supply
from asr_runtime.pipeline.transcriber import Transcriber
from asr_runtime.store.catalogue import GRANITE, PARAKEET
from asr_runtime.store.lineup import BASE, SMALL, TURBO
from asr_runtime.text.terms import terms_in


def test_clear_english_needs_parakeet_alone_and_nothing_is_fetched_before(hub):
    recognizer = Recognizer()
    assert hub.downloaded == []
    result = recognizer.transcribe(say(ENGLISH))
    assert outline(result) == [(ENGLISH, "en", PARAKEET)]
    assert (result.language, hub.downloaded) == ("en", [PARAKEET])
    assert result.language_probability > 0.999


def lose(model):
    lost = knowing("de")
    model.spoil = lambda attempt, call: replace(lost(attempt, call), confidence=0.15)


def test_text_is_not_given_up_for_a_better_models_if_that_one_is_lost(hub):
    hub.models[BASE].language_of = lambda found: {"ja": 0.3, "tr": 0.3, "en": 0.4}
    lose(hub.models[GRANITE])
    assert outline(Recognizer().transcribe(say(JAPANESE))) == [(JAPANESE, "ja", TURBO)]


@pytest.mark.parametrize("language", [None, "ja"])
def test_japanese_that_granite_writes_as_english_goes_to_whisper(hub, language):
    lose(hub.models[GRANITE])
    result = Recognizer().transcribe(say(JAPANESE), language=language)
    assert (outline(result), result.warnings) == ([(JAPANESE, "ja", TURBO)], ())


def test_granites_text_stays_with_a_warning_where_no_whisper_can_be_had(hub):
    hub.present, hub.is_online = {GRANITE}, False
    lose(hub.models[GRANITE])
    result = Recognizer().transcribe(say(JAPANESE), language="ja")
    assert [segment.model for segment in result.segments] == [GRANITE]
    assert any("low confidence" in warning for warning in result.warnings)


def test_an_accent_that_loses_the_smaller_models_is_still_english_if_turbo_hears_that(hub):
    for name in PARAKEET, GRANITE:
        changed(hub.models[name], lambda found: (sure_of(word, 0.55) for word in found))
    hub.models[BASE].language_of = lambda found: {"zh": 0.7, "en": 0.3}
    hub.models[TURBO].language_of = lambda found: {"zh": 0.1, "en": 0.9}
    assert (Recognizer().transcribe(say(ENGLISH)).language, TURBO in hub.downloaded) == ("en", True)


def test_a_model_that_was_done_without_is_an_error_once_it_is_needed(hub):
    models = Supply(LoadedModels(ModelChoice("auto")), {}, downloads=False)
    assert models.best_if_any([GRANITE], "to check") is None
    with pytest.raises(ModelError, match="has not been fetched"):
        models.best([GRANITE], "to write")


def test_each_sentence_of_a_changing_recording_gets_its_own_writer(hub):
    audio = join(say(ENGLISH), 1, say(JAPANESE), 1, say(TURKISH), 1, say(ENGLISH))
    assert outline(Recognizer().transcribe(audio)) == [
        (ENGLISH, "en", PARAKEET),
        (JAPANESE, "ja", GRANITE),
        (TURKISH, "tr", TURBO),
        (ENGLISH, "en", PARAKEET),
    ]


@pytest.mark.parametrize(
    ("keywords", "sentence", "writer"),
    [
        ({"language": "tr"}, TURKISH, TURBO),
        ({"language": "ja"}, JAPANESE, GRANITE),
        ({"language": ["tr", "ar"]}, TURKISH, TURBO),
        ({"language": ["en", "de"]}, ENGLISH, PARAKEET),
        ({"task": "translate"}, TURKISH, SMALL),
    ],
)
def test_a_given_language_or_task_skips_the_question(hub, keywords, sentence, writer):
    (segment,) = Recognizer().transcribe(say(sentence), **keywords).segments
    assert (segment.text, segment.model, hub.downloaded) == (sentence, writer, [writer])


def test_english_on_which_both_agree_is_not_sent_away_for_its_accent(hub):
    changed(hub.models[PARAKEET], lambda found: (sure_of(word, 0.7) for word in found))
    hub.models[BASE].language_of = lambda found: {"zh": 0.7, "en": 0.3}
    assert outline(Recognizer().transcribe(say(ENGLISH))) == [(ENGLISH, "en", PARAKEET)]
    assert TURBO not in hub.downloaded


def test_the_checker_hears_only_the_doubt_and_the_surer_word_wins(hub):
    changed(hub.models[PARAKEET], lambda found: [*misheard(" dumps", 0.6)(found[:7]), *found[7:]])
    audio = join(say(ENGLISH), 0.4, *[say(ENGLISH), 0.4] * 3)
    result = Recognizer().transcribe(audio, language="en", word_timestamps=True)
    assert result.text == " ".join([ENGLISH] * 4)
    marked = [w for segment in result.segments for w in segment.words if w.doubtful]
    assert [(word.text, word.alternative) for word in marked] == [(" jumps", "dumps")]
    assert [call.seconds < 4 for call in hub.models[GRANITE].calls] == [True]
    assert Transcript.from_json(result.to("json")) == result


def test_speech_that_the_writer_overlooks_is_written_by_the_checker(hub):
    hub.models[PARAKEET].spoil = lambda attempt, call: Attempt()
    result = Recognizer().transcribe(say("brown dog"))
    assert (outline(result), result.warnings) == ([("Brown dog.", "en", GRANITE)], ())


def test_a_turn_without_words_is_filled_in_by_the_checker(hub):
    changed(hub.models[PARAKEET], lambda found: found[:7] + found[9:] if found[9:] else ())
    hub.models[GRANITE].spoil = lambda attempt, call: attempt
    audio = join(say(ENGLISH), 0.6, say("lazy brown"), 0.6, say(ENGLISH))
    result = Recognizer().transcribe(audio, language="en")
    assert (result.text, result.warnings) == (f"{ENGLISH} Lazy brown. {ENGLISH}", ())


def test_a_hotword_is_not_outvoted(hub):
    changed(hub.models[PARAKEET], misheard(" Jumpz", 0.3))
    assert "Jumpz" not in Recognizer().transcribe(say(ENGLISH), language="en").text
    assert "Jumpz" in Recognizer().transcribe(say(ENGLISH), language="en", hotwords="Jumpz").text


@pytest.mark.parametrize("kept", [0, 7])
def test_clear_speech_that_both_models_miss_gets_a_warning(hub, kept):
    changed(hub.models[PARAKEET], lambda found: found[:kept] if found[13:] else ())
    hub.models[GRANITE].spoil = lambda attempt, call: Attempt()
    result = Recognizer().transcribe(join(say(ENGLISH), 0.5, say(ENGLISH)), language="en")
    assert len(result.text.split()) == kept
    assert "no words were found" in result.warnings[0]


def test_the_checker_is_not_asked_about_a_language_that_it_lacks(hub):
    changed(hub.models[PARAKEET], misheard(" dumps", 0.3))
    result = Recognizer().transcribe(say(ENGLISH), language="pl", verify=True)
    assert ("dumps" in result.text, hub.downloaded) == (True, [PARAKEET])
    assert "no second model was there to verify Polish" in result.warnings


def test_a_named_model_marks_its_own_doubts_and_fetches_no_other(hub):
    changed(hub.models[PARAKEET], misheard(" dumps", 0.7))
    (segment,) = Recognizer("parakeet").transcribe(say(ENGLISH), word_timestamps=True).segments
    assert [(w.text, w.alternative) for w in segment.words if w.doubtful] == [(" dumps", None)]
    assert hub.downloaded == [PARAKEET]


@pytest.mark.parametrize("writer", ["auto", "parakeet", "whisper-base"])
def test_verify_marks_a_sure_word_on_which_the_two_differ(hub, writer):
    changed(hub.models[GRANITE], misheard(" dumps", 0.7))
    result = Recognizer(writer).transcribe(say(ENGLISH), verify=True, word_timestamps=True)
    marked = [(word.text, word.alternative) for word in result.segments[0].words if word.doubtful]
    assert (result.text, marked) == (ENGLISH, [(" jumps", "dumps")])


def saying(*texts):
    return lambda found: (w._replace(text=f" {t}") for w, t in zip(found, texts, strict=False))


@pytest.mark.parametrize("verify", [False, True])
def test_a_number_is_compared_by_what_was_said(hub, verify):
    def doubts(*heard):
        changed(hub.models[GRANITE], saying(*heard))
        result = Recognizer().transcribe(say(ENGLISH), verify=verify, word_timestamps=True)
        return [{doubt.text, doubt.alternative} for doubt in result.doubts if doubt.alternative]

    ours = saying("Take", "15", "milligrams", "of", "it", "at", "noon.")
    changed(
        hub.models[PARAKEET],
        lambda found: ours([sure_of(w, 0.6) for w in found[:2]] + [*found[2:]]),
    )
    assert doubts("Take", "fifteen", "milligrams", "of", "it", "at", "noon.") == []
    assert doubts("Take", "50", "milligrams", "of", "it", "at", "noon.") == [{"15", "50"}]


@pytest.mark.parametrize(("third", "asked"), [("4442228822", 1), ("44422288222", 1), (None, 0)])
def test_a_third_model_settles_a_long_number_on_which_two_differ(hub, third, asked):
    numbers = {PARAKEET: "44422288222", GRANITE: "4442228822" if third else "44422288222"}
    for name, number in (numbers | {SMALL: third}).items():
        changed(hub.models[name], saying("Please", "call", "me", number, "at", "noon", "today."))
    result = Recognizer().transcribe(say(ENGLISH), word_timestamps=True)
    assert result.text == f"Please call me {third or numbers[PARAKEET]} at noon today."
    assert len(result.doubts) == hub.downloaded.count(SMALL) == asked


def test_a_disputed_phrase_is_one_doubt_with_one_alternative(hub):
    def spoil(found):
        return (
            *found[:2],
            sure_of(found[2]._replace(text=" jumpsover", end=found[3].end), 0.6),
            *found[4:],
        )

    changed(hub.models[GRANITE], lambda found: spoil(found))
    changed(hub.models[PARAKEET], saying("Brown", "dog", "leaps", "above", "lazy", "brown", "fox."))
    result = Recognizer().transcribe(say(ENGLISH), verify=True, word_timestamps=True)
    (doubt,) = Transcript.from_json(result.to("json")).doubts
    leaps, above = result.segments[0].words[2:4]
    assert doubt == Doubt(
        start=leaps.start, end=above.end, text="leaps above", alternative="jumpsover"
    )


def test_english_that_leaks_into_a_language_that_the_checker_lacks_is_mended(hub):
    polish = ["Wczoraj", "ojciec", "oraz", "matka", "kupili", "nowy", "dom."]
    leaked = saying("Wczoraj", "ojciec", "and", "the", "kupili", "nowy", "dom.")
    changed(hub.models[PARAKEET], leaked)
    changed(hub.models[TURBO], saying(*polish))
    assert Recognizer().transcribe(say(ENGLISH), language="pl").text == " ".join(polish)


def test_a_translation_cannot_be_verified(hub):
    with pytest.raises(AsrError, match="cannot be verified"):
        Recognizer().transcribe(say(ENGLISH), task="translate", verify=True)


def test_parakeet_says_when_it_may_lack_the_language(hub):
    result = Recognizer("parakeet").transcribe(say(TURKISH))
    assert result.segments[0].doubtful
    assert "the model auto" in result.warnings[0]


def test_text_in_an_unlikely_language_is_doubtful(hub):
    hub.models[BASE].language_of = lambda found: {"es": 0.3, "pt": 0.4, "fr": 0.3}
    result = Recognizer("whisper-base").transcribe(say("brown dog jumps"))
    assert result.segments[0].doubtful
    assert "wrong language" in result.warnings[0]


def test_offline_it_uses_what_is_there_and_says_so_once(hub, caplog):
    hub.present, hub.is_online = {BASE}, False
    recognizer = Recognizer()
    for sentence, language in ((ENGLISH, "en"), (ENGLISH, "en")):
        assert outline(recognizer.transcribe(say(sentence))) == [(sentence, language, BASE)]
    (message,) = caplog.messages
    assert f"using {BASE}" in message
    assert "cannot be reached" in message
    assert outline(recognizer.transcribe(say(TURKISH))) == [(TURKISH, "tr", BASE)]


def test_with_nothing_there_the_error_is_the_best_models_and_a_later_call_tries_again(hub):
    hub.is_online, recognizer = False, Recognizer()
    with pytest.raises(ModelError, match="cannot be reached"):
        recognizer.transcribe(say(ENGLISH))
    hub.is_online = True
    assert recognizer.transcribe(say(ENGLISH)).segments[0].model == PARAKEET


def test_short_of_memory_it_fetches_the_best_that_fits(hub, monkeypatch, caplog):
    monkeypatch.setattr(room, "memory_bytes", lambda: 900e6)
    assert outline(Recognizer().transcribe(say(ENGLISH))) == [(ENGLISH, "en", SMALL)]
    assert (hub.downloaded, "of memory" in caplog.text) == ([SMALL], True)


def test_a_stream_fetches_at_its_start_and_the_quickest_model_writes_its_partials(hub):
    stream = Recognizer().stream()
    assert {*hub.downloaded} == {PARAKEET, GRANITE, BASE, TURBO}
    hub.is_online = False
    timed = play(stream, join(say(ENGLISH), 1, say(TURKISH), 1))
    assert [(s.text, s.model) for s in finals(timed)] == [(ENGLISH, PARAKEET), (TURKISH, TURBO)]
    assert any(isinstance(event, Partial) for _, event in timed)
    assert len(hub.models[BASE].calls) > 3 * len(hub.models[PARAKEET].calls)


def test_a_server_never_downloads_for_a_request_and_answers_to_the_old_default(hub):
    served = ServedModel(Transcriber(ModelChoice("auto")), Options(language=("en",)))
    assert {*hub.downloaded} == {PARAKEET, GRANITE, BASE}
    (transcription,) = (
        each.result()
        for each in served.transcriber.transcribe([say(TURKISH)], served.options(language="tr"))
    )
    assert (outline(transcription), len(hub.downloaded)) == ([(TURKISH, "tr", BASE)], 3)
    assert all(map(served.answers_to, ("auto", "whisper-base", "base", "parakeet")))


@pytest.mark.parametrize(
    ("flags", "fetched"),
    [
        ([], {PARAKEET, GRANITE, BASE, TURBO, SMALL}),
        (["-l", "en"], {PARAKEET, GRANITE, BASE}),
        (["-l", "turkish"], {TURBO, BASE}),
    ],
)
def test_fetch_prepares_for_offline_work(hub, flags, fetched):
    arguments = main.build_parser().parse_args(["models", "fetch", "auto", *flags])
    assert (arguments.run(arguments), {*hub.downloaded}) == (0, fetched)


def test_a_prompts_names_reach_a_model_that_takes_none_and_pickling_keeps_auto(hub):
    recognizer = pickle.loads(pickle.dumps(Recognizer()))
    assert words(recognizer.transcribe(say(ENGLISH), prompt="We met Kathryn.")) == words(ENGLISH)
    (call,) = hub.models[PARAKEET].calls
    assert (call.request.prompt, bool(call.request.hotwords)) == ("", True)
    assert terms_in("This is a long message. It is from Kathryn at NASA.") == ["Kathryn", "NASA"]


def test_auto_writes_figures_unless_told_not_to(hub):
    spoken = ["It", "costs", "one", "hundred", "thirty", "five", "dollars."]
    changed(
        hub.models[PARAKEET],
        lambda found: (w._replace(text=f" {t}") for w, t in zip(found, spoken, strict=True)),
    )
    assert Recognizer().transcribe(say(ENGLISH)).text == "It costs $135."
    for recognizer, keywords in ((Recognizer(), {"numerals": False}), (Recognizer("parakeet"), {})):
        assert recognizer.transcribe(say(ENGLISH), **keywords).text == " ".join(spoken)

"""Parakeet with its real weights."""

import re
from itertools import pairwise

import numpy as np
import onnx
import pytest
from helpers.audio import RATE, join, read
from helpers.needs import parakeet
from helpers.scoring import wer, words
from helpers.serving import Server
from helpers.speech import SAMPLE_WORDS, SENTENCES, say
from helpers.streams import play, said
from helpers.uploads import transcribe

from asr_runtime import AsrError, Partial, Recognizer


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer(parakeet())


def test_the_main_job_and_what_it_refuses(recognizer, sample):
    result = recognizer.transcribe(sample, beam_size=3)
    assert (result.text, result.language) == ("The quick brown fox jumps over the lazy dog.", None)
    assert recognizer.transcribe(sample, language="english").language == "en"
    cyrillic = recognizer.transcribe(sample, language="uk").text
    assert re.search("[а-я]", cyrillic)
    assert not re.search("[a-zA-Z]", cyrillic)
    for keywords, message in [
        ({"language": "ja"}, "does not know Japanese; use the model auto"),
        ({"task": "translate"}, "cannot translate"),
        ({"prompt": "Hello."}, "Parakeet models take no prompt; use hotwords"),
    ]:
        with pytest.raises(AsrError, match=message):
            recognizer.transcribe(sample, **keywords)


def test_its_dead_units_are_left_out(graphs):
    folder = graphs("parakeet", "cpu", "int8")["model"]
    graph = onnx.load(folder / "encoder.onnx", load_external_data=False).graph
    widths = [max(t.dims) for t in graph.initializer if len(t.dims) == 2 and max(t.dims) > 1024]
    assert 0.85 < np.mean(widths) / 4096 < 0.9


def test_a_letter_that_it_has_no_token_for_is_written(recognizer, speech):
    result = recognizer.transcribe(speech.folder / "reported-more/russian-yo.flac")
    assert result.text == "Всё ещё идёт дождь."


def test_calls_are_right_and_their_turns_keep_their_times(recognizer, speech):
    calls = [clip for clip in speech.clips("conversations") if clip.path.name.startswith("call")]
    results = list(recognizer.transcribe_many((call.path for call in calls), word_timestamps=True))
    assert wer([call.reference for call in calls], results) <= 4.5
    for call, result in zip(calls, results, strict=True):
        rows = [line.split() for line in call.path.with_suffix(".rttm").read_text().splitlines()]
        turns = [(float(row[3]), float(row[3]) + float(row[4])) for row in rows]
        middles = [(w.start + w.end) / 2 for segment in result.segments for w in segment.words]
        inside = [any(start - 0.3 < at < end + 0.3 for start, end in turns) for at in middles]
        assert np.mean(inside) >= 0.95


def test_no_text_from_animals_machines_or_music(recognizer, speech):
    paths = sorted((speech.folder / "nonspeech").glob("*.ogg"))
    assert [result.text for result in recognizer.transcribe_many(paths)] == [""] * 13


def test_lone_words_amid_silence_are_not_lost(recognizer, speech):
    lines = (speech.folder / "word-times.tsv").read_text().splitlines()[1:]
    texts = []
    for name, _, start, end in (line.split("\t") for line in lines[3::16]):
        samples = read(next(speech.folder.glob(f"*/{name}")))
        word = samples[round(float(start) * RATE) : round(float(end) * RATE)]
        texts.append(recognizer.transcribe(join(0.25, word, 0.25)).text)
    assert texts.count("") <= 0.06 * len(texts)


@pytest.mark.parametrize("name", ["Brennick", "Brenick"])
def test_a_hotword_helps_and_others_do_not_leak(recognizer, sample, name):
    """Without it, the spelling depends on the processor's rounding."""
    audio, terms = say("We met Brennick at the station."), [name, "Kubernetes", "Łódź"]
    assert recognizer.transcribe(audio, hotwords=terms).text == f"We met {name} at the station."
    assert words(recognizer.transcribe(sample, hotwords=terms)) == SAMPLE_WORDS


def partials_of(recognizer, sentence):
    timed = play(recognizer.stream(), join(0.5, say(sentence), 1), 3200)
    partials = [event for _, event in timed if isinstance(event, Partial)]
    assert said(timed) == words(sentence) == words(partials[-1].stable + partials[-1].tentative)
    return partials


def test_partials_resume_soundly_after_a_doubted_first_word(recognizer):
    texts = [words(each.stable + each.tentative) for each in partials_of(recognizer, SENTENCES[0])]
    assert {" ".join(text.split()[:2]) for text in texts[2:]} == {"the weather"}


def test_live_partials_grow_into_the_final(recognizer):
    partials = partials_of(recognizer, SENTENCES[1])
    assert len(partials[-1].stable.split()) >= 5
    assert all(b.stable.startswith(a.stable) for a, b in pairwise(partials))


def test_the_server_answers_with_it(recognizer, tmp_path):
    with Server(tmp_path, "-m", "parakeet", command="asr-runtime") as server:
        detail = {"response_format": "verbose_json", "timestamp_granularities": ["word", "segment"]}
        result = transcribe(server, model="parakeet", **detail)
    assert words(" ".join(word.word for word in result.words)) == SAMPLE_WORDS
    assert result.segments[0].tokens


def test_music_gives_no_text_at_any_offset_or_between_sentences(recognizer, speech, sample):
    music = read(speech.folder / "nonspeech/music-vibe-ace.ogg")
    for shift in range(0, 512, 64):
        assert recognizer.transcribe(music[shift:]).text == ""
        audio = join(sample, 2, music[shift : 14 * RATE], 2, sample)
        assert words(recognizer.transcribe(audio)) == f"{SAMPLE_WORDS} {SAMPLE_WORDS}"

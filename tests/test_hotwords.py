import codecs
import random

import numpy as np
import pytest
import soundfile
from support import RATE, SAMPLE_WORDS, join, noise, run, say, sentences, words

from asr_runtime import AsrError
from asr_runtime.decoding.hotwords import Node
from asr_runtime.decoding.rules import Rules
from asr_runtime.decoding.search import Beam
from asr_runtime.engine.protocol import Step
from asr_runtime.textfiles import read_text, split_terms

NAME = "Brennick"
SPOKEN = "We met Brennick at the station."


def decoys(count):
    generator = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    return ["".join(generator.choices(syllables, k=3)) for _ in range(count)]


@pytest.mark.parametrize(("count", "beam_size"), [(1, 1), (100, 5), (1000, 1)])
def test_a_term_helps_in_every_span_and_harms_nothing(recognizer, count, beam_size):
    audio = join(2, say(SPOKEN), sentences(6)[0], 28, say(SPOKEN))
    plain = recognizer.transcribe(audio, beam_size=beam_size).text
    helped = recognizer.transcribe(
        audio, beam_size=beam_size, hotwords=[NAME, *decoys(count - 1)]
    ).text
    assert words(NAME) not in words(plain).split()
    assert words(helped).split().count(words(NAME)) == 2
    assert len(set(words(helped).split()) ^ set(words(plain).split())) <= 3


def test_a_bare_string_is_one_term_in_any_case(recognizer):
    for term in (NAME, NAME.lower(), NAME.upper()):
        assert words(NAME) in words(recognizer.transcribe(say(SPOKEN), hotwords=term)).split()


@pytest.mark.parametrize("vad", [True, False])
def test_terms_do_not_leak(recognizer, sample, vad):
    terms = decoys(1000)
    assert recognizer.transcribe(noise(4, 0.003), hotwords=terms, vad=vad).text == ""
    assert words(recognizer.transcribe(sample, hotwords=terms, vad=vad)) == SAMPLE_WORDS


@pytest.mark.parametrize(("chance_to_go_on", "expected"), [(0.6, (2, 3)), (1e-9, (1, 4))])
def test_greedy_search_takes_back_a_match_that_breaks_off(chance_to_go_on, expected):
    """Token 0 ends, and the term is 2, 3. Alone, the model prefers 1, 4."""
    chances = {(): {1: 0.7, 2: 0.3}, (1,): {4: 1}, (2,): {3: chance_to_go_on, 4: 0.4}}
    root = Node()
    root.children[2] = Node()
    root.children[2].children[3] = end = Node()
    end.completes_term = True
    nothing = np.array([], int)
    rules = Rules(
        end_token=0,
        limit=9,
        capacity=9,
        joins_word=lambda token: False,
        suppressed=nothing,
        suppressed_at_start=nothing,
        hotwords=root,
    )
    beam = Beam(rules, 1)
    while not beam.done:
        rows = [
            [chances.get(h.tokens, {0: 1}).get(t, 1e-12) for t in range(5)] for h in beam.running
        ]
        beam.update(Step(np.log(np.array(rows, np.float32)), None))
    assert beam.best.tokens == expected


@pytest.mark.parametrize(
    "data",
    [
        "Zoë\nNew York\nC++\n".encode(),
        "\r\n Zoë \r\n\r\nNew\u00a0York\r\nC++".encode("utf-8-sig"),
        "Zoë\rNew York\rC++\r".encode("cp1252"),
        "Zoë, New York,\nC++,,\n".encode("utf-16"),
        codecs.BOM_UTF16_BE + "Zoë\tNew York\tC++".encode("utf-16-be"),
        '"Zoë";"New York";C++'.encode("utf-16-le"),
    ],
)
def test_lists_as_people_save_them(tmp_path, data):
    (tmp_path / "terms").write_bytes(data)
    assert split_terms(read_text(tmp_path / "terms")) == ["Zoë", "New York", "C++"]


@pytest.mark.parametrize(
    "data", ["Київ\nЛьвів".encode("cp1251"), b"PK\x03\x04\x00\x00\x00\x00\x81"]
)
def test_an_unknown_encoding_is_not_guessed(tmp_path, data):
    (tmp_path / "terms").write_bytes(data)
    with pytest.raises(AsrError, match="save it as UTF-8"):
        read_text(tmp_path / "terms")


def test_the_command_takes_a_list_or_a_file(base, tmp_path):
    soundfile.write(tmp_path / "a.wav", say(SPOKEN), RATE)
    (tmp_path / "names.txt").write_text(f"Oslo\r\n{NAME}\r\n", "utf-16")
    for given in (f"Oslo, {NAME}", tmp_path / "names.txt"):
        assert NAME in run("transcribe", tmp_path / "a.wav", "--hotwords", given).stdout.split()

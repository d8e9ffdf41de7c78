import random

import soundfile
from helpers.audio import RATE, join, noise
from helpers.commands import run
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS, say, sentences

NAME = "Brennick"
SPOKEN = "We met Brennick at the station."


def decoys(count):
    generator = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    return ["".join(generator.choices(syllables, k=3)) for _ in range(count)]


def test_a_term_helps_in_every_span_and_harms_nothing(recognizer):
    for count, beam_size in ((1, 1), (100, 5), (1000, 1)):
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


def test_terms_do_not_leak(recognizer, sample):
    for vad in (True, False):
        terms = decoys(1000)
        assert recognizer.transcribe(noise(4, 0.003), hotwords=terms, vad=vad).text == ""
        assert words(recognizer.transcribe(sample, hotwords=terms, vad=vad)) == SAMPLE_WORDS


def test_the_command_takes_a_list_or_a_file(base, tmp_path):
    soundfile.write(tmp_path / "a.wav", say(SPOKEN), RATE)
    (tmp_path / "names.txt").write_text(f"Oslo\r\n{NAME}\r\n", "utf-16")
    for given in (f"Oslo, {NAME}", tmp_path / "names.txt"):
        assert NAME in run("transcribe", tmp_path / "a.wav", "--hotwords", given).stdout.split()

import pytest
from helpers.needs import moonshine_folder, speaker_model
from helpers.speech import in_turns
from helpers.turns import ORDER

from asr_runtime import Recognizer


@pytest.fixture(scope="module")
def diarizing():
    return Recognizer(moonshine_folder("checkpoint"), speaker_model=speaker_model())


@pytest.fixture(scope="module")
def readers(speech):
    return speech.readers(4)


@pytest.fixture(scope="module")
def meeting(readers):
    return in_turns(readers, ORDER)[0]

"""The unit tier needs no weights and no network."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from helpers.auto import Hub, language_of_text
from helpers.fake import FakeModel

from asr_runtime import Recognizer
from asr_runtime.apps.cli import arguments
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.pipeline.decoding import identify, witnesses
from asr_runtime.pipeline.running import retries


@pytest.fixture
def model():
    """The fake model."""
    return FakeModel()


@pytest.fixture
def fake(model, monkeypatch):
    """A Recognizer on the fake model."""

    def open_as(choice):
        model.info = replace(model.info, name=choice.name)
        return model, model

    monkeypatch.setattr(ModelChoice, "open", open_as)
    monkeypatch.setattr(arguments, "DEFAULT_MODEL", "whisper-base")
    return Recognizer("whisper-base")


@pytest.fixture(scope="module", autouse=True)
def nothing_to_download(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_HUB_CACHE", str(tmp_path_factory.mktemp("no-downloads")))
        yield


@pytest.fixture
def hub(monkeypatch):
    """Makes `auto` run on fakes."""
    hub = Hub()
    monkeypatch.setattr(ModelChoice, "open", lambda choice: hub.open(choice))
    monkeypatch.setattr(ModelChoice, "build", lambda choice: hub.build(choice))
    monkeypatch.setattr(ModelChoice, "is_present", lambda choice: choice.name in hub.present)
    # It refuses in no time. By the real clock, a stall would pass for a network that times out.
    monkeypatch.setattr(retries, "time", SimpleNamespace(monotonic=lambda: 0.0))
    for module in (identify, witnesses):
        monkeypatch.setattr(module, "text_language_probs", language_of_text)
    return hub

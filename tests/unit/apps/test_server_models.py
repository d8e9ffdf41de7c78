"""Several models, the names that clients call them by, and the fields that clients send."""

import openai
import pytest
from helpers.audio import SAMPLE
from helpers.fake import SAMPLE_TEXT, FakeModel, transcriber_of
from helpers.serving import Server
from helpers.uploads import transcribe

from asr_runtime.apps.server.models import ServedModel
from asr_runtime.models import hotwords
from asr_runtime.options import Options

MODELS = (
    "-m",
    "moonshine-tiny",
    "-m",
    "whisper-base",
    "-m",
    "parakeet",
    "-m",
    "openai/whisper-base",
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("several"), *MODELS) as running:
        yield running


def headers(server, model):
    transcriptions = server.client().audio.transcriptions.with_raw_response
    return transcriptions.create(file=SAMPLE, model=model).headers


def test_each_model_is_listed_once(server):
    names = [model.id for model in server.client().models.list()]
    assert names == ["moonshine-tiny", "whisper-base", "parakeet-tdt-0.6b-v3", "whisper-1"]


@pytest.mark.parametrize(
    ("asked", "served"),
    [
        ("whisper-1", "moonshine-tiny"),
        ("gpt-4o-transcribe", "moonshine-tiny"),
        ("base", "whisper-base"),
        ("openai/whisper-base", "whisper-base"),
        ("Systran/faster-whisper-base", "whisper-base"),
        ("parakeet", "parakeet-tdt-0.6b-v3"),
        ("nvidia/parakeet-tdt-0.6b-v3", "parakeet-tdt-0.6b-v3"),
    ],
)
def test_a_request_picks_its_model(server, asked, served):
    reply = headers(server, asked)
    assert (reply["Served-Model"], reply.get("Substituted-Model")) == (served, None)


@pytest.mark.parametrize("name", ["whisper-large-v3", "base.en", "acme/whisper-base"])
def test_a_name_that_is_not_served_is_told_of_the_flag(server, name):
    with pytest.raises(openai.NotFoundError, match="--any-model"):
        transcribe(server, model=name)


def test_any_model_gives_it_to_the_first_and_says_so(tmp_path):
    with Server(tmp_path, *MODELS, "--any-model") as server:
        reply = headers(server, "large-v3")
        assert (reply["Served-Model"], reply["Substituted-Model"]) == ("moonshine-tiny", "large-v3")
        assert "asked_for=large-v3 model=moonshine-tiny" in server.last_line("status=200")
        assert headers(server, "a\r\nb: é")["Substituted-Model"] == "a%0D%0Ab%3A%20%C3%A9"


@pytest.mark.parametrize(
    ("prompt", "outcome"),
    [("Aiko, Dr. Ng", "used as hotwords"), ("This is a talk about many things.", "passed over")],
)
def test_a_prompt_to_a_model_that_takes_none_gets_a_warning(server, prompt, outcome):
    result = transcribe(server, prompt=prompt)
    assert (result.text, outcome in result.warnings[0]) == (SAMPLE_TEXT, True)
    assert "warnings" not in transcribe(server).to_dict()


def test_a_list_in_such_a_prompt_becomes_hotwords():
    model = ServedModel(transcriber_of(FakeModel("moonshine-tiny")), Options())
    assert model.options(prompt="Glossary: Aiko, Dr. Ng.").hotwords == ("Aiko", "Dr. Ng")


def test_the_servers_own_hotwords_are_compiled_once(model, monkeypatch):
    built, build = [], hotwords.build_context_graph
    monkeypatch.setattr(hotwords, "build_context_graph", lambda *a: built.append(a[0]) or build(*a))
    served = ServedModel(transcriber_of(model), Options(hotwords=("Aiko",)))
    for number in range(20):
        served.transcriber.plan(served.options(hotwords=[f"term{number}"]))
        served.transcriber.plan(served.options(language="de"))
    assert built.count(("Aiko",)) == 1
    assert len(hotwords._in_use[model.info.vocabulary]) == 1

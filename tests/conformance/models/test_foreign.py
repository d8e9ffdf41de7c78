"""Other exporters' graphs. The other suites here check them as they do ours."""

import json
import os
import shutil

import onnx
import pytest
from helpers import optimum_exports
from helpers.audio import join
from helpers.models import MOONSHINES, TARGETS, WHISPERS, model_of, whisper_checkpoint
from helpers.needs import moonshine_folder
from helpers.scoring import wer, words
from helpers.speech import SAMPLE_WORDS, sentences

from asr_runtime import AsrError, Recognizer, Segment


def linked_copy(source, folder):
    def link(file, copy):
        try:
            os.link(file, copy)
        except OSError:
            shutil.copyfile(file, copy)

    return shutil.copytree(source, folder, copy_function=link)


def replace(path, content):
    path.unlink()  # It is a link to the shared original.
    path.write_bytes(content)


FOREIGN = [which for which in (*WHISPERS, *MOONSHINES) if which[1] not in TARGETS]


@pytest.mark.parametrize(("name", "contract"), [*FOREIGN, ("moonshine", "official")])
def test_the_whole_runtime_works_on_them(graphs, sample, name, contract):
    recognizer = Recognizer(**graphs(name, contract))
    assert words(recognizer.transcribe(sample, beam_size=2, hotwords=["fox"])) == SAMPLE_WORDS
    stream, audio = recognizer.stream(language="en"), join(sample, 1)
    events = stream.feed(audio[:24_000]) + stream.feed(audio[24_000:])
    assert [words(e.text) for e in events if isinstance(e, Segment)] == [SAMPLE_WORDS]
    assert not isinstance(events[0], Segment)


@pytest.mark.parametrize("kind", ["onnx", "ort"])
def test_moonshines_own_graphs_take_every_length(tmp_path, kind):
    """A mask as long as the frames, not the samples, would pass only on short clips."""
    folder = linked_copy(moonshine_folder("official"), tmp_path / "official")
    for other in folder.glob("*.ort" if kind == "onnx" else "*.onnx"):
        other.unlink()
    audio, spoken = sentences(12)
    assert wer([" ".join(text for text, *_ in spoken)], [Recognizer(folder).transcribe(audio)]) < 5


@pytest.mark.parametrize(
    ("name", "precision", "ending"),
    [
        ("whisper-tiny", "auto", "model.onnx"),
        ("whisper-tiny", "int8", "_quantized.onnx"),
        ("whisper-tiny", "float16", "_fp16.onnx"),
        ("moonshine", "int8", "_quantized.onnx"),
    ],
)
def test_precision_chooses_among_the_files(graphs, sample, name, precision, ending):
    recognizer = Recognizer(**graphs(name, "split"), precision=precision)
    assert all(graph.name.endswith(ending) for graph in model_of(recognizer).engine.graphs)
    assert words(recognizer.transcribe(sample, language="en")) == SAMPLE_WORDS


def word_starts(recognizer, sample):
    result = recognizer.transcribe(sample, language="en", word_timestamps=True, exact_window=True)
    return [word.start for segment in result.segments for word in segment.words]


def test_word_times_come_from_whatever_attention_is_given(graphs, sample, tmp_path):
    folder = linked_copy(graphs("whisper-tiny", "split")["model"], tmp_path / "timestamped")
    with pytest.raises(AsrError, match="no word times"):
        word_starts(Recognizer(folder), sample)
    for name in ("decoder_model.onnx", "decoder_with_past_model.onnx"):
        graph = (model := onnx.load(folder / name)).graph
        softmaxes = [n for n in graph.node if n.op_type == "Softmax" and "encoder_attn" in n.name]
        for layer, node in enumerate(softmaxes):
            output = f"cross_attentions.{layer}"
            graph.node.append(onnx.helper.make_node("Identity", node.output, [output]))
            graph.output.append(onnx.helper.make_tensor_value_info(output, 1, [None] * 4))
        replace(folder / name, model.SerializeToString())
    expected = word_starts(Recognizer(**graphs("whisper-tiny", "cpu")), sample)
    assert len(expected) == 9
    for arguments in ({"model": folder}, graphs("whisper-tiny", "packed")):
        assert word_starts(Recognizer(**arguments), sample) == pytest.approx(expected, abs=0.021)


def lose(name):
    return lambda folder: (folder / name).unlink()


def overwrite(name, content):
    return lambda folder: replace(
        folder / name, content if isinstance(content, bytes) else content()
    )


def edit_config(**fields):
    def edit(folder):
        config = json.loads((folder / "config.json").read_text())
        replace(folder / "config.json", json.dumps(config | fields).encode())

    return edit


def from_whisper(name):
    return overwrite(
        name, lambda: (optimum_exports.HOME / "whisper-tiny/split" / name).read_bytes()
    )


def rename_caches(folder):
    path = folder / "decoder_with_past_model.onnx"
    replace(path, path.read_bytes().replace(b"past_key_values.", b"some_other_name."))


POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
FAULTS = {
    "no encoder": ("packed", lose("encoder.onnx"), "has no encoder.onnx"),
    "no decoder": ("packed", lose("decoder.onnx"), "has no decoder, such as"),
    "no weights": ("packed", lose("encoder.onnx.data"), "encoder.onnx.data is missing"),
    "cut weights": ("packed", overwrite("encoder.onnx.data", b"0"), "onnx.data is damaged"),
    "pointer": ("packed", overwrite("decoder.onnx", POINTER), "decoder.onnx is a Git LFS"),
    "weights pointer": ("packed", overwrite("encoder.onnx.data", POINTER), "data is a Git LFS"),
    "not a graph": ("packed", overwrite("encoder.onnx", b"hello"), "cannot load .*encoder.onnx"),
    "other encoder": ("split", from_whisper("encoder_model.onnx"), "encoder_model.onnx was not"),
    "other decoder": ("split", from_whisper("decoder_model.onnx"), r"model.onnx was not.*258\]"),
    "other tokenizer": ("split", from_whisper("tokenizer.json"), "tokenizer.json does not fit"),
    "fewer layers": ("split", edit_config(decoder_num_hidden_layers=1), "more than 1 layers"),
    "more layers": ("split", edit_config(decoder_num_hidden_layers=3), "lacks 'past_key_values.2"),
    "unknown": ("split", rename_caches, "past_model.onnx follows no known contract.*kv_cache"),
    "no settings": ("split", lose("tokenizer.json"), "no tokenizer.json.*--checkpoint"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_export_is_explained(graphs, tmp_path, fault):
    contract, spoil, message = FAULTS[fault]
    arguments = graphs("whisper-tiny" if contract == "packed" else "random-moonshine", contract)
    graphs("whisper-tiny", "split")
    spoil(folder := linked_copy(arguments["model"], tmp_path / "export"))
    with pytest.raises(AsrError, match=message):
        Recognizer(**arguments | {"model": folder})


def test_a_precision_that_is_not_there_is_refused(graphs):
    with pytest.raises(AsrError, match=r"no float16 graphs, such as encoder_model_fp16\.onnx"):
        Recognizer(**graphs("whisper-tiny", "merged"), precision="float16")


def test_the_graphs_own_folder_finds_the_settings_above_it(graphs, sample):
    recognizer = Recognizer(graphs("whisper-tiny", "merged")["model"] / "onnx")
    assert words(recognizer.transcribe(sample)) == SAMPLE_WORDS


def test_packed_graphs_of_another_size_are_refused(graphs):
    with pytest.raises(AsrError, match=r"encoder\.onnx was not exported.*384.*512"):
        Recognizer(graphs("whisper-tiny", "packed")["model"], checkpoint=whisper_checkpoint("base"))


def test_graphs_that_come_alone_say_what_they_lack(graphs):
    folder = graphs("whisper-tiny", "packed")["model"]
    with pytest.raises(AsrError, match="--checkpoint"):
        Recognizer(folder)
    with pytest.raises(AsrError, match="was not exported from this Moonshine checkpoint"):
        Recognizer(folder, checkpoint=graphs("random-moonshine", "split")["model"])

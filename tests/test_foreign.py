"""Other exporters' graphs. test_engine.py and test_oracle.py check them as they do ours."""

import json
import os
import shutil

import onnx
import pytest
from support import (
    FOREIGN,
    SAMPLE_WORDS,
    join,
    moonshine_folder,
    optimum_folder,
    sentences,
    wer,
    whisper_checkpoint,
    words,
)

from asr_runtime import AsrError, Recognizer, Segment
from asr_runtime.store.foreign import choose_graphs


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


@pytest.mark.parametrize(("name", "adapter"), [*FOREIGN, ("moonshine", "official")])
def test_the_whole_runtime_works_on_them(graphs, sample, name, adapter):
    recognizer = Recognizer(**graphs(name, adapter))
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
def test_precision_chooses_among_the_files(sample, name, precision, ending):
    recognizer = Recognizer(optimum_folder(f"{name}-split"), precision=precision)
    assert all(graph.name.endswith(ending) for graph in recognizer._model.engine.graphs)
    assert words(recognizer.transcribe(sample, language="en")) == SAMPLE_WORDS


@pytest.mark.parametrize(
    ("names", "precision", "chosen"),
    [
        ("encoder decoder encoder_fp16 decoder_fp16", "float16", "encoder_fp16 decoder_fp16"),
        ("encoder_fp16_mixed decoder_fp16_mixed", "mixed", "encoder_fp16_mixed decoder_fp16_mixed"),
        ("encoder_model decoder_model_merged_q4", "auto", "encoder_model decoder_model_merged_q4"),
        ("encoder_model_int8 decoder_model_merged_int8 decoder_model", "auto", None),
        ("tiny-encoder.int8 tiny-decoder.int8", "int8", None),
    ],
)
def test_files_are_matched_by_name(names, precision, chosen):
    files = [f"onnx/{name}.onnx" for name in names.split()]
    expected = [f"onnx/{name}.onnx" for name in chosen.split()] if chosen else files[:2]
    assert choose_graphs(files, precision, "there") == expected


def test_graphs_of_two_models_are_never_paired():
    with pytest.raises(AsrError, match="several models"):
        choose_graphs(["a-encoder.onnx", "a-decoder.onnx", "b-encoder.onnx"], "auto", "there")
    with pytest.raises(AsrError, match="has no decoder"):
        choose_graphs(["encoder_model.onnx", "onnx/decoder_model_merged.onnx"], "auto", "there")


def word_starts(recognizer, sample):
    result = recognizer.transcribe(sample, language="en", word_timestamps=True, exact_window=True)
    return [word.start for segment in result.segments for word in segment.words]


def test_word_times_come_from_whatever_attention_is_given(graphs, sample, tmp_path):
    folder = linked_copy(optimum_folder("whisper-tiny-split"), tmp_path / "timestamped")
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
    return overwrite(name, lambda: (optimum_folder("whisper-tiny-split") / name).read_bytes())


def rename_caches(folder):
    path = folder / "decoder_with_past_model.onnx"
    replace(path, path.read_bytes().replace(b"past_key_values.", b"some_other_name."))


POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
FAULTS = {
    "no encoder": ("growing", lose("encoder.onnx"), "has no encoder.onnx"),
    "no step": ("growing", lose("decoder_step.onnx"), "has no decoder_step.onnx"),
    "no weights": ("growing", lose("encoder.onnx.data"), "encoder.onnx.data is missing"),
    "cut weights": ("growing", overwrite("encoder.onnx.data", b"0"), "onnx.data is damaged"),
    "pointer": ("growing", overwrite("decoder_init.onnx", POINTER), "init.onnx is a Git LFS"),
    "weights pointer": ("growing", overwrite("encoder.onnx.data", POINTER), "data is a Git LFS"),
    "not a graph": ("growing", overwrite("encoder.onnx", b"hello"), "cannot load .*encoder.onnx"),
    "other encoder": ("split", from_whisper("encoder_model.onnx"), "encoder_model.onnx was not"),
    "other decoder": ("split", from_whisper("decoder_model.onnx"), r"model.onnx was not.*32768\]"),
    "other tokenizer": ("split", from_whisper("tokenizer.json"), "tokenizer.json does not fit"),
    "fewer layers": ("split", edit_config(decoder_num_hidden_layers=4), "more than 4 layers"),
    "more layers": ("split", edit_config(decoder_num_hidden_layers=8), "lacks 'past_key_values.6"),
    "unknown": ("split", rename_caches, "past_model.onnx follows no known contract.*kv_cache"),
    "no settings": ("split", lose("tokenizer.json"), "no tokenizer.json.*--checkpoint"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_export_is_explained(graphs, tmp_path, fault):
    adapter, spoil, message = FAULTS[fault]
    arguments = graphs("moonshine", adapter)
    spoil(folder := linked_copy(arguments["model"], tmp_path / "export"))
    with pytest.raises(AsrError, match=message):
        Recognizer(**arguments | {"model": folder})


def test_a_precision_that_is_not_there_is_refused():
    with pytest.raises(AsrError, match=r"no float16 graphs, such as encoder_model_fp16\.onnx"):
        Recognizer(optimum_folder("moonshine-merged"), precision="float16")


def test_the_graphs_own_folder_finds_the_settings_above_it(sample):
    recognizer = Recognizer(optimum_folder("moonshine-merged") / "onnx")
    assert words(recognizer.transcribe(sample)) == SAMPLE_WORDS


def test_packed_graphs_of_another_size_are_refused(graphs):
    with pytest.raises(AsrError, match=r"encoder\.onnx was not exported.*384.*512"):
        Recognizer(graphs("whisper-tiny", "packed")["model"], checkpoint=whisper_checkpoint("base"))

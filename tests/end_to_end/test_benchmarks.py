"""The command that writes the docs' figures. What it measures is not tested, being mostly time."""

import pkgutil
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest
from helpers.needs import ROOT

SPEED = [["Model", "Runtime", "Sentences", "WER"]] + [
    [model, runtime, f"{speed}.0", "5.0"]
    for speed, (model, runtime) in enumerate(
        [
            ("auto", "asr-runtime"),
            ("parakeet", "asr-runtime"),
            ("parakeet", "onnx-asr 0.1.2"),
            ("whisper-base", "asr-runtime"),
            ("whisper-base", "faster-whisper 3.4"),
            ("whisper-base", "OpenVINO GenAI 5.6"),
        ],
        11,
    )
]


@pytest.fixture
def report(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return import_module("benchmarks.report")


def test_every_module_imports(report):
    modules = [each.name for each in pkgutil.walk_packages([f"{ROOT}/benchmarks"], "benchmarks.")]
    assert len([*map(import_module, modules)]) > len(report.NAMES)


def test_each_table_has_one_place_in_the_docs(report):
    pages = "".join((ROOT / page).read_text("utf-8") for page in report.PAGES)
    places = [name for _, name, _ in report.PLACE.findall(pages)]
    assert sorted(places) == sorted([*report.NAMES, "headline", "machine"])


def test_an_interrupted_run_resumes_and_writes_everything(report, speech, tmp_path, monkeypatch):
    (tmp_path / "docs").mkdir()
    for page in report.PAGES:
        (tmp_path / page).write_bytes((ROOT / page).read_bytes())
    monkeypatch.setattr(report.corpus, "ROOT", tmp_path)
    monkeypatch.setattr(report.corpus, "WORK", tmp_path)
    monkeypatch.setattr(report.corpus, "machine", lambda: "abacus")
    monkeypatch.setattr(report, "latest_commit", lambda: "c0ffee")
    monkeypatch.setattr(sys, "argv", ["benchmark"])
    monkeypatch.setattr(report, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    asked = []

    def measure(name):
        asked.append(name)
        if len(asked) == 3:
            raise MemoryError
        return SPEED if name == "speed" else [["a"], ["b"]]

    monkeypatch.setattr(report, "measure", measure)
    with pytest.raises(MemoryError):
        report.main()
    report.main()
    assert sorted(asked) == sorted([*report.NAMES, asked[2]])
    readme, figures = ((tmp_path / page).read_text("utf-8") for page in report.PAGES)
    assert "| parakeet | onnx-asr | 13.0 | 5.0 |" in readme
    assert figures.count("| a |\n|---|\n| b |\n") == len(report.NAMES) - 1
    assert figures.count("c0ffee") == figures.count("abacus") == 1
    assert "whisper-base, faster-whisper" in (tmp_path / "docs/tradeoff.svg").read_text()

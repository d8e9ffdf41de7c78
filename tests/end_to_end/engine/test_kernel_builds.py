"""How the kernels are compiled and found, and what runs where they are not."""

import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers.audio import SAMPLE
from helpers.commands import assert_one_line, run
from helpers.kernels import OTHER_BUILD, x86_only
from helpers.needs import ROOT, needed
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS

from asr_runtime.engine.kernels.library import SETTING, instruction_sets, library_for

pytestmark = x86_only

# By its path, so that the checkout does not hide an installed package from other tests.
hatch_build = SimpleNamespace(**runpy.run_path(ROOT / "hatch_build.py"))

# Zig has no runtime for addresses, so that flag goes straight to clang, and GCC's runtime is used.
SANITISED = ("-O1", "-DUNROLLED=", "-Xclang", "-fsanitize=address")
SANITISED += ("-fsanitize=undefined", "-fsanitize-trap=undefined")
CUSTOM_OP_FIELDS = """version GetName GetExecutionProviderType GetInputType GetInputTypeCount
    GetOutputType GetOutputTypeCount KernelDestroy GetInputCharacteristic GetOutputCharacteristic
    GetInputMemoryType CreateKernelV2 KernelComputeV2 GetEndVersion"""
HEADER_CHECK = """
#include "onnxruntime_c_api.h"
#include "onnxruntime.h"
#include "operator.h"
#define SAME(ours, theirs) _Static_assert((size_t)(ours) == (size_t)(theirs), #ours);
#define FUNCTION(place, name, ...) SAME(offsetof(Api, name), offsetof(OrtApi, name))
#define FIELD(name) SAME(offsetof(CustomOp, name), offsetof(OrtCustomOp, name))
#define TYPE(ours, theirs) SAME(ours, ONNX_TENSOR_ELEMENT_DATA_TYPE_##theirs)
API_FUNCTIONS(FUNCTION)
SAME(offsetof(ApiBase, GetApi), offsetof(OrtApiBase, GetApi))
SAME(INVALID_ARGUMENT, ORT_INVALID_ARGUMENT) SAME(ARENA, OrtArenaAllocator)
SAME(REQUIRED, INPUT_OUTPUT_REQUIRED) SAME(OPTIONAL, INPUT_OUTPUT_OPTIONAL)
SAME(ORDINARY_MEMORY, OrtMemTypeDefault)
TYPE(FLOAT32, FLOAT) TYPE(UINT8, UINT8) TYPE(INT8, INT8)
TYPE(INT16, INT16) TYPE(INT32, INT32) TYPE(INT64, INT64)
"""


def test_the_operators_tests_pass_under_the_sanitisers(tmp_path):
    runtime = next(Path("/usr/lib/x86_64-linux-gnu").glob("libasan.so.8"), None)
    needed(runtime, "libasan8 is not installed")
    # avx_vnni reads memory exactly as avx2 does.
    widths = [name for name in instruction_sets() if name != "avx_vnni"]
    libraries = hatch_build.compile_kernels(hatch_build.own_tag(), tmp_path, SANITISED, widths)
    assert all(b"__asan_report_store" in library.read_bytes() for library in libraries)
    env = {OTHER_BUILD: str(tmp_path), "ASAN_OPTIONS": "detect_leaks=0"}
    env["LD_PRELOAD"] = f"{runtime} libstdc++.so.6"  # It must be there to intercept exceptions.
    command = [sys.executable, "-m", "pytest", "-qs", "-n0", "tests/unit/engine/test_kernels.py"]
    subprocess.run(command, cwd=ROOT, env=os.environ | env, check=True)


def test_what_is_declared_of_onnxruntime_matches_its_header(tmp_path):
    header = Path(os.environ.get("ASR_RUNTIME_TEST_HEADER", ""))
    needed(header.is_file(), "ASR_RUNTIME_TEST_HEADER is not set")
    fields = "".join(f"FIELD({name})\n" for name in CUSTOM_OP_FIELDS.split())
    (source := tmp_path / "check.c").write_text(HEADER_CHECK + fields)
    command = [sys.executable, "-m", "ziglang", "cc", "-std=gnu23", "-c", source, "-o", "check.o"]
    command += ["-I", header.parent, "-I", hatch_build.SOURCES]
    subprocess.run(command, cwd=tmp_path, check=True)


def test_an_intel_macs_library_compiles(tmp_path):
    (library,) = hatch_build.compile_kernels("macosx_13_0_x86_64", tmp_path, ["-O0"], ["avx2"])
    assert library.read_bytes().startswith(bytes.fromhex("cffaedfe07000001"))
    assert b"_RegisterCustomOps" in library.read_bytes()


@pytest.fixture
def clone(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "*.so")
    shutil.copytree(ROOT / "asr_runtime", tmp_path / "asr_runtime", ignore=ignored)
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def test_a_wheel_is_built_without_them_if_the_compiler_fails(clone):
    (clone / "ziglang.py").write_text("raise SystemExit('This compiler is broken.')")
    (clone / hatch_build.PACKAGE / "avx2.so").write_text("from an earlier build")
    env = os.environ | {"PYTHONPATH": str(clone)}
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    built = subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True, check=True)
    assert "The kernels did not compile" in built.stderr
    (wheel,) = clone.glob("dist/*-py3-none-any.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert "asr_runtime/engine/kernels/library.py" in names
    assert not [name for name in names if name.endswith((".so", ".c"))]


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "were not compiled"), (b"damaged", "cannot be loaded")]
)
def test_onnxruntimes_operators_run_where_they_cannot(clone, content, cause):
    if content:
        (clone / hatch_build.PACKAGE / library_for("avx2").name).write_bytes(content)
    env = {"PYTHONPATH": clone}
    assert cause in run("asr-runtime", "models", env=env).stderr.splitlines()[-1]
    done = run("transcribe", SAMPLE, "-m", "whisper-tiny", "--numerals", env=env)
    assert words(done.stdout) == SAMPLE_WORDS


def test_the_setting_chooses_them_and_models_says_which():
    def said(value):
        return run("asr-runtime", "models", env={SETTING: value}).stderr.splitlines()[-1]

    assert said("").endswith(f"kernels, for {instruction_sets()[0]}.")
    assert said(" AVX2").endswith("kernels, for avx2.")
    assert said("off").endswith(f"{SETTING} is off.")
    for flags in ((), ("--precision", "float32")):
        assert_one_line(run("transcribe", SAMPLE, *flags, env={SETTING: "0"}), 2, "avx2 or off")

"""How long `memline query` takes on one memory, beside scripts that only load the model and embed one text."""

import subprocess
import sys
import tempfile
from functools import partial

import memline
from benchmarks.report import table
from benchmarks.timing import medians
from memline.adapters.embedders.model_files import model_file
from memline.adapters.embedders.onnx import DEFAULT_FILES, DEFAULT_REPOSITORY

_RUNS = 15
_WITH_OUR_EMBEDDER = """
from memline.adapters.embedders.onnx import default_embedder
default_embedder(None, 1).embed(["tea"], "query")
"""
_WITH_THE_LIBRARIES_ALONE = """
import sys, numpy, onnxruntime, tokenizers
ids = numpy.array([tokenizers.Tokenizer.from_file(sys.argv[2]).encode("tea").ids])
inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
onnxruntime.InferenceSession(sys.argv[1]).run(None, inputs)
"""


def command_start() -> None:
    files = [str(model_file(DEFAULT_REPOSITORY, name)) for name in DEFAULT_FILES]
    with tempfile.TemporaryDirectory(prefix="memline-") as folder:
        with memline.connect(folder, embedder="default") as client:
            client.add("default", "I like tea", wait=True)
        programs = {
            "memline query": ["-m", "memline", "query", "--data", folder, "tea"],
            "a script with Memline's embedder": ["-c", _WITH_OUR_EMBEDDER],
            "a script with ONNX Runtime and the tokenizer alone": ["-c", _WITH_THE_LIBRARIES_ALONE, *files],
        }
        p50 = medians({name: partial(_run, arguments) for name, arguments in programs.items()}, range(_RUNS), run=1)
    rows = [(name, taken, p50["memline query"] / taken) for name, taken in p50.items()]
    table("A process that embeds one text", ("", "p50 ms", "the command's times this"), rows)


def _run(arguments: list[str], _: object) -> None:
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)

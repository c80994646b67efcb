"""Pretrained models beside eager PyTorch and ONNX Runtime: do the results agree, and who is faster?

    python benchmarks/models.py [NAME ...] [--rounds 7] [--target vulkan]

Needs benchmarks/requirements.txt. The first run downloads the models from Hugging Face, about 0.9 GB for the
default four. The engines take turns, in one process.
"""

import argparse
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers
from huggingface_hub import hf_hub_download

import irexplorer as ix

TOLERANCE = 1e-4
# Each engine's idle threads spin for a while, which must not be at the next one's expense.
PAUSE_SECONDS = 0.3
CALLS_IN_A_TURN = 4


@dataclass
class Model:
    module: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    published_onnx: Path | None = None
    """If there is one, we compile this file and not the module."""


class FirstResult(torch.nn.Module):
    """A model with inputs by position and one result, which is what ONNX's exporter wants."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.inner, self.names = model.module, list(model.inputs)

    def forward(self, *inputs: torch.Tensor) -> Any:
        return first(self.inner(**dict(zip(self.names, inputs, strict=True))))


def first(results: Any) -> Any:
    return results if hasattr(results, "shape") else results[0]


def resnet18() -> Model:
    import timm

    module = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    return Model(module, {"x": torch.randn(1, 3, 224, 224)})


def distilgpt2() -> Model:
    module = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", use_cache=False)
    return Model(module, {"input_ids": torch.randint(50_000, (1, 64))})


def image_model(name: str, kind: Any = transformers.AutoModel) -> Model:
    return Model(kind.from_pretrained(name), {"pixel_values": torch.randn(1, 3, 224, 224)})


def minilm() -> Model:
    module = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    ids = torch.randint(30_000, (1, 128))
    inputs = {
        "input_ids": ids,
        "attention_mask": (torch.arange(128) < 100).long()[None],
        "token_type_ids": 0 * ids,
    }
    return Model(module, inputs, Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")))


def wav2vec2() -> Model:
    module = transformers.AutoModelForCTC.from_pretrained("facebook/wav2vec2-base-960h")
    return Model(module, {"input_values": torch.randn(1, 32_000)})


CLASSIFIER = transformers.AutoModelForImageClassification
MODELS: dict[str, Callable[[], Model]] = {
    "resnet18": resnet18,
    "distilgpt2": distilgpt2,
    "vit": lambda: image_model("google/vit-base-patch16-224", CLASSIFIER),
    "minilm": minilm,
    "resnet50": lambda: image_model("microsoft/resnet-50", CLASSIFIER),
    "dinov2": lambda: image_model("facebook/dinov2-small"),
    "wav2vec2": wav2vec2,
}


def onnx_runtime(model: Model) -> Callable[[], Any]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = model.published_onnx or Path(folder, "model.onnx")
        if not model.published_onnx:
            inputs, names = tuple(model.inputs.values()), list(model.inputs)
            torch.onnx.export(FirstResult(model).eval(), inputs, path, input_names=names, verbose=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    arrays = {name: tensor.numpy() for name, tensor in model.inputs.items()}
    return lambda: session.run(None, arrays)


def median_times(engines: list[Callable[[], Any]], rounds: int) -> list[float]:
    """For each engine, the median over the rounds of its best call in a turn, in milliseconds."""

    def timed(engine: Callable[[], Any]) -> float:
        began = time.perf_counter()
        engine()
        return 1e3 * (time.perf_counter() - began)

    def turn(engine: Callable[[], Any]) -> float:
        time.sleep(PAUSE_SECONDS)
        return min(timed(engine) for _ in range(CALLS_IN_A_TURN))

    turns = [[turn(engine) for engine in engines] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*turns, strict=True)]


def measure(name: str, target: str, rounds: int) -> bool:
    """Print one row, and say whether our result agrees with that of the model's own framework."""
    torch.manual_seed(0)
    model = MODELS[name]()
    module, inputs = model.module.eval(), model.inputs
    began = time.perf_counter()
    program = ix.compile(model.published_onnx or module, kwargs=inputs, target=target, cache=False)
    seconds = time.perf_counter() - began
    engines = [lambda: program(**inputs), lambda: module(**inputs), onnx_runtime(model)]
    found, *others = (np.asarray(first(engine())) for engine in engines)
    expected = others[model.published_onnx is not None]
    error = np.abs(found - expected).max() / np.abs(expected).max()
    ours, eager, runtime = median_times(engines, rounds)
    print(
        f"| `{name}` | {error:.0e} | {ours:.1f} | {eager:.1f} | {runtime:.1f} "
        f"| {ours / eager:.2f} | {ours / runtime:.2f} | {seconds:.1f} |",
        flush=True,
    )
    return bool(error <= TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MODELS))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--target", default="cpu")
    arguments = parser.parse_args()
    transformers.logging.disable_progress_bar()
    print("| Model | Error | Ours, ms | Eager, ms | ORT, ms | Of eager | Of ORT | Compiling, s |")
    print("|---" * 8 + "|")
    with torch.no_grad():
        agree = [
            measure(name, arguments.target, arguments.rounds) for name in arguments.names or list(MODELS)[:4]
        ]
    raise SystemExit(not all(agree))


if __name__ == "__main__":
    main()

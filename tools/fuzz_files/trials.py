"""Makes input number `n`, gives it to the reader that it is meant for, and judges the outcome."""

import io
import json
import traceback
import zipfile
from pathlib import Path
from random import Random
from typing import NamedTuple

import irexplorer as ix
from irexplorer import ir
from irexplorer.api import building
from irexplorer.api.inputs.sources import load
from irexplorer.api.options import Options
from irexplorer.cli.values import parse_value
from tools.fuzz_files import mutations, seeds

MIX = {"case": 70, "step": 14, "irx": 4, "irxtrace": 8, "npy": 4}
"""Out of a hundred inputs."""
_NOT_A_REFUSAL = ("internal error", "memory ran out")


class Outcome(NamedTuple):
    verdict: str
    """`accepted`, `compiled`, `refused`, or else a description of the fault that tells it from others."""
    traceback: str = ""

    @property
    def is_fault(self) -> bool:
        return self.verdict not in ("accepted", "compiled", "refused")


class Trial(NamedTuple):
    kind: str
    data: bytes
    target: str = "none"
    """What a text that verifies is compiled for."""


def _fault(error: BaseException) -> Outcome:
    frames = [each for each in traceback.extract_tb(error.__traceback__) if "irexplorer" in each.filename]
    places = " < ".join(f"{Path(each.filename).name}:{each.lineno}" for each in frames[:-4:-1])
    return Outcome(f"{type(error).__name__} at {places}", "".join(traceback.format_exception(error)))


class Trials:
    def __init__(self, folder: Path, compiled_share: float, quick: bool = False) -> None:
        """`compiled_share` of the texts that verify go on through the pipeline. `quick` takes fewer seeds."""
        self._folder, self._compiled_share = folder, compiled_share
        programs = [(seeds.SMALL, "cpu"), (seeds.SMALL, "vulkan"), (seeds.PRODUCT, "cpu")][
            : 1 if quick else 3
        ]
        self._texts = {
            "case": seeds.case_texts(every=10 if quick else 1),
            "step": [text for program in programs for text in seeds.step_texts(*program)],
        }
        texts = [each.text for group in self._texts.values() for each in group]
        self._vocabulary = sorted({token for text in texts for token in mutations.tokens_of(text)})
        self._archives = {"irx": seeds.saved_program(folder), "irxtrace": seeds.saved_trace(folder)}
        self._arrays = seeds.saved_arrays()
        self._program = ix.compile(seeds.SMALL, target="interpreter")

    def make(self, number: int) -> Trial:
        random = Random(number)
        (kind,) = random.choices(list(MIX), list(MIX.values()))
        if kind in self._texts:
            seed = random.choice(self._texts[kind])
            target = seed.target if random.random() < self._compiled_share else "none"
            return Trial(kind, self._mutant_text(seed.text, random), target)
        if kind == "npy":
            return Trial(kind, mutations.mutate_bytes(random.choice(self._arrays), random))
        mutate = mutations.mutate_bytes if random.random() < 0.3 else _mutate_document
        return Trial(kind, mutate(self._archives[kind], random))

    def run(self, trial: Trial) -> Outcome:
        try:
            if trial.kind in self._texts:
                return Outcome(_read_text(trial.data, trial.target))
            return Outcome((self._read_array if trial.kind == "npy" else self._read_archive)(trial.data))
        except ix.Error as error:
            if str(error) and not error.message.startswith(_NOT_A_REFUSAL):
                return Outcome("refused")
            return _fault(error.__cause__ or error)
        except Exception as error:
            return _fault(error)

    def _mutant_text(self, text: str, random: Random) -> bytes:
        level = random.choices(["token", "line", "byte"], [70, 15, 15])[0]
        if level == "byte":
            return mutations.mutate_bytes(text.encode(random.choice(["utf-8"] * 9 + ["utf-16"])), random)
        for _ in range(random.choice([1, 1, 1, 2])):
            if level == "token":
                text = mutations.mutate_tokens(text, random, self._vocabulary)
            else:
                text = mutations.mutate_lines(text, random, random.choice(self._texts["case"]).text)
        return text.encode()

    def _file_of(self, data: bytes) -> Path:
        path = self._folder / "mutant"
        path.write_bytes(data)
        return path

    def _read_archive(self, data: bytes) -> str:
        loaded = ix.load(self._file_of(data))
        repr(loaded)
        if hasattr(loaded, "diff"):
            for step in loaded:
                assert step.text
        return "accepted"

    def _read_array(self, data: bytes) -> str:
        main = self._program["main"]
        main(parse_value(f"@{self._file_of(data)}", main.signature.parameters[0]))
        return "accepted"


def _read_text(data: bytes, target: str) -> str:
    """What verifies must print. Nothing is loaded or run, since a mutant may well loop for ever."""
    module = load(data)
    ir.format_ir(module, locations=True)
    if target == "none":
        return "accepted"
    building.lower(module, Options(target))
    return "compiled"


def _mutate_document(data: bytes, random: Random) -> bytes:
    """Change a JSON member and pack the archive again, so that the checksums do not give the change away."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
        documents = [name for name in old.namelist() if name.endswith(".json")]
        chosen = random.choices(documents, [1 if name == "manifest.json" else 5 for name in documents])[0]
        for name in old.namelist():
            content = old.read(name)
            if name == chosen:
                content = json.dumps(mutations.mutate_json(json.loads(content), random)).encode()
            new.writestr(name, content)
    return packed.getvalue()

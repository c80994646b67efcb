"""Other machines and lower thresholds, so that small tensors take the paths that are meant for large ones.

A setting is named `cpu.FIELD`, `gpu.FIELD`, or for a constant of a module under `irexplorer.passes`. None of
them may change a program's results.
"""

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from random import Random
from typing import Any
from unittest import mock

from irexplorer.rewrite import run_pipeline
from irexplorer.runtime.cpu import Cpu
from irexplorer.runtime.vulkan import Gpu

VERIFY_EACH = "verify_after_each_pass"
# The settings of one group change together.
GROUPS: list[dict[str, list[int]]] = [
    {"cpu.native_vector_size": [16, 32, 64], "cpu.vector_registers": [16, 32]},
    {"cpu.l2_bytes": [1 << 11, 1 << 14]},
    {"gpu.compute_units": [1, 64], "gpu.max_threads": [128, 256], "gpu.shared_bytes": [4 << 10, 16 << 10]},
    {f"gpu.{name}": [0, 1, 1] for name in ("subgroup_arithmetic", "int8", "int16", "storage8", "storage16")},
    {"codegen.cpu.cache_blocks.WORK_PER_WORKGROUP": [16, 256, 4096]},
    {
        "codegen.cpu.cache_blocks._FEWEST_ROWS": [4, 16],
        "codegen.cpu.cache_blocks._MOST_ROWS": [16, 32],
        "codegen.cpu.cache_blocks._STREAMS": [2, 4],
        "codegen.cpu.cache_blocks._RUN": [16, 64],
        "codegen.cpu.cache_blocks._SQUARE": [8, 16],
    },
    {
        "codegen.cpu.register_tiles._ROWS_TO_REPAY_PACKING": [1, 2],
        "codegen.cpu.register_tiles._LONG_COLUMN": [4, 16],
    },
    {"codegen.cpu.prefetch._SMALL_BUFFER": [0], "codegen.cpu.prefetch._SHORT_STRIDE": [16]},
    {"codegen.gpu.schedule._SHORTEST_SHARED_ROW": [8]},
    {"dispatch_creation.chains._FEWEST_ROWS": [1], "codegen.cpu.schedule._ROWS_OF_CHAIN": [6, 12, 96]},
    {
        "dispatch_creation.split_reductions._CHUNK_WORK": [2, 16],
        "dispatch_creation.split_reductions._PRODUCT_CHUNK_WORK": [16],
        "dispatch_creation.split_reductions._FEWEST_TERMS": [2],
        "dispatch_creation.split_reductions._FEWEST_PRODUCT_TERMS": [2, 8],
        "dispatch_creation.split_reductions._CACHED_COLUMNS": [0],
    },
    {
        "dispatch_creation.collapse_loops._FEWEST_ELEMENTS": [1],
        "dispatch_creation.collapse_loops._FEWEST_ELEMENTS_TO_REPEAT": [1, 1 << 16],
    },
    {
        "dispatch_creation.fill_borders._FEWEST_BYTES": [0],
        "dispatch_creation.fill_borders._SHORTEST_RUN_BYTES": [0],
        "dispatch_creation.fill_borders._LARGEST_SHARE_OF_BORDER": [1],
    },
    {"input.channels_last._FEWEST_CHANNELS": [1, 2], "input.channels_last._LONG_SUM": [1, 128]},
    {"input.long_windows._BLOCK": [2, 4], "input.long_windows._LONGEST_WINDOW": [4, 6]},
]


def random_settings(random: Random) -> dict[str, int]:
    share = random.choice([0, 0.4, 0.8])
    chosen = [group for group in GROUPS if random.random() < share]
    settings = {name: random.choice(values) for group in chosen for name, values in group.items()}
    return settings | ({VERIFY_EACH: 1} if random.random() < 0.1 else {})


@contextmanager
def applied(settings: Mapping[str, int]) -> Iterator[None]:
    with ExitStack() as stack:
        fields: dict[str, dict[str, int]] = {"cpu": {}, "gpu": {}}
        for name, value in settings.items():
            owner, _, field = name.partition(".")
            if owner in fields:
                fields[owner][field] = value
            elif name == VERIFY_EACH:
                checked = functools.partial(run_pipeline, verify_each=True)
                stack.enter_context(mock.patch("irexplorer.api.building.run_pipeline", checked))
            else:
                stack.enter_context(mock.patch(f"irexplorer.passes.{name}", value))
        stack.enter_context(_described(Cpu, fields["cpu"]))
        stack.enter_context(_described(Gpu, fields["gpu"]))
        yield


def _described(kind: Any, fields: Mapping[str, int]) -> Any:
    """Change what the compiler believes of a device. A feature can only be taken away."""
    real = kind.from_config

    def from_config(config: Mapping[str, Any]) -> Any:
        device = real(config)
        old = {name: getattr(device, name) for name in fields}
        new = {
            name: old[name] and bool(n) if isinstance(old[name], bool) else n for name, n in fields.items()
        }
        return dataclasses.replace(device, **new)

    return mock.patch.object(kind, "from_config", staticmethod(from_config))

"""The passes that may be turned off.

Without one of these a program is slower or larger, or a later pass refuses it. Without some of the others,
such as the one that makes writes in place safe, it would compile and give wrong answers.
"""

from typing import Final

from irexplorer.errors import Error
from irexplorer.rewrite import Step

OPTIONAL: Final = (
    "canonicalize",
    "cse",
    "dce",
    "symbol-dce",
    "loop-invariant-code-motion",
    "irexplorer-shorten-windows",
    "iree-preprocessing-convert-conv-to-channels-last",
    "iree-dispatch-creation-fold-unit-extent-dims",
    "irexplorer-carry-globals-through-loops",
    "iree-global-opt-detensorize",
    "iree-util-hoist-into-globals",
    "iree-dispatch-creation-elementwise-op-fusion",
    "irexplorer-pack-weights",
    "iree-dispatch-creation-split-reduction-ops",
    "iree-dispatch-creation-collapse-dimensions",
    "irexplorer-fill-borders",
    "iree-flow-annotate-dispatches",
    "iree-flow-deduplicate-executables",
    "irexplorer-stream-place-initializers",
    "irexplorer-stream-sink-writes",
    "iree-stream-elide-async-copies",
    "iree-stream-schedule-concurrency",
    "irexplorer-simplify-indices",
    "iree-codegen-optimize-tensor-insert-extract-slices",
    "irexplorer-insert-prefetches",
    "math-uplift-to-fma",
    "irexplorer-fold-device-switches",
    "iree-hal-memoize-device-queries",
)


def check_optional(step: Step) -> None:
    if step.name not in OPTIONAL:
        summary = " ".join(step.pass_.description.partition("\n\n")[0].split())
        other = "replace it by a pass that does the same, or turn off an optimisation: " + ", ".join(OPTIONAL)
        raise Error(
            f"'{step.name}' cannot be turned off, since the passes after it need its work",
            cause=f"its job is this: {summary}",
            remedy=other,
        )

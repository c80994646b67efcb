"""The key-value caches of Hugging Face's models, which a program takes and gives as tuples of tensors.

A cache is a tuple with an entry for each layer: `(keys, values)`, or for a decoder that attends to an encoder
`(keys, values, encoder's keys, encoder's values)`. Nothing here imports `transformers`.
"""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any, Final

from irexplorer.errors import Error

PARAMETER: Final = "past_key_values"


def may_be_empty(path: str) -> bool:
    """Whether an argument holds a decoder's own keys or values. An encoder's are there from the start."""
    return path.startswith(PARAMETER) and not path.endswith(("][2]", "][3]"))


def is_measuring(frame: FrameType) -> bool:
    """Whether this is a cache telling its length, which it gives as a plain 0 if it is empty."""
    return (frame.f_globals.get("__name__"), frame.f_code.co_name) == (
        "transformers.cache_utils",
        "get_seq_length",
    )


def is_cache(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("transformers.cache_utils"), "Cache", ()))


def as_tuples(cache: Any) -> tuple[tuple[Any, ...], ...] | None:
    """None for a cache that has more state than its tensors, such as a sliding window's position."""
    kinds = sys.modules["transformers.cache_utils"]
    if type(cache) is kinds.EncoderDecoderCache:
        own, cross = as_tuples(cache.self_attention_cache), as_tuples(cache.cross_attention_cache)
        return own and cross and tuple(first + second for first, second in zip(own, cross, strict=True))
    if any(type(layer) is not kinds.DynamicLayer for layer in cache.layers):
        return None
    return tuple((layer.keys, layer.values) for layer in cache.layers)


def as_example(value: Any) -> Any:
    """A cache as tuples. The `None` lets a call pass a `DynamicCache`, whose entries end in one."""
    if not is_cache(value):
        return value
    if not (layers := as_tuples(value)) or layers[0][0] is None:
        raise Error(
            f"this {type(value).__name__} cannot be an example",
            cause="it is empty, or has state besides its keys and values",
            remedy="give a tuple with the (keys, values) of each layer; their length may be 0",
        )
    return tuple((*layer, None) if len(layer) == 2 else layer for layer in layers)


def as_argument(model: object, name: str, value: Any) -> Any:
    """What the model itself takes for an argument. One of Hugging Face's wants its cache as an object."""
    base = getattr(sys.modules.get("transformers.modeling_utils"), "PreTrainedModel", ())
    if not (name == PARAMETER and isinstance(model, base) and isinstance(value, tuple | list)):
        return value
    kinds = sys.modules["transformers.cache_utils"]
    own = kinds.DynamicCache([layer[:2] for layer in value])
    if len(value[0]) < 4:
        return own
    return kinds.EncoderDecoderCache(own, kinds.DynamicCache([layer[2:] for layer in value]))

"""Split lines of MLIR, LLVM IR, assembly, SPIR-V and Python into coloured tokens."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import Final, Literal, NamedTuple

from pygments.lexer import Lexer
from pygments.lexers.asm import GasLexer, LlvmLexer
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, String

Language = Literal["mlir", "llvm", "assembly", "spirv", "python"]

LONGEST_LINE: Final = 1000


class Token(NamedTuple):
    """A piece of text, with its class in `tokens.css`, or "" for none."""

    text: str
    style: str = ""


# Finding a token again is quicker than making one.
_token: Final = lru_cache(maxsize=4096)(Token)

# Enough of MLIR's syntax to colour one line without seeing the others.
_MLIR_RULES: Final = (
    (r"//.*", "irx-comment"),
    (r'"(?:[^"\\]|\\.)*"(?=\()', "irx-op"),
    (r'@"(?:[^"\\]|\\.)*"|[@^][\w$.]+', "irx-symbol"),
    (r'"(?:[^"\\]|\\.)*"?', "irx-literal"),
    (r"%[\w$.#-]+", "irx-value"),
    (r"(?:tensor|memref|vector)<(?:(?:\d+|\?)x)*\w+>?|![\w.]+", "irx-type"),
    (r"(?:index|[su]?i\d+|b?f\d+\w*)\b", "irx-type"),
    (r"#[\w.]+", ""),
    (r"[a-z_]\w*(?:\.\w+)+\b(?! =)|(?:module|return|call)\b", "irx-op"),
    (r"-?(?:0x[0-9A-Fa-f]+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)|(?:true|false)\b", "irx-literal"),
    (r"\w+|\s+|.", ""),
)
_SPIRV_RULES: Final = (
    (r";.*", "irx-comment"),
    (r'"(?:[^"\\]|\\.)*"?', "irx-literal"),
    (r"%(?:(?:[if](?:8|16|32|64)|bool)(?:x\d)?|void|array_\S+|\S+_in_[A-Z]\w+)(?!\S)", "irx-type"),
    (r"%(?:c-?(?:\d|inf|nan)\S*|true|false)(?!\S)|-?\d\S*", "irx-literal"),
    (r"%\S+", "irx-value"),
    (r"Op[A-Z]\w*|(?<=%glsl )\w+", "irx-op"),
    (r"\w+|\s+|.", ""),
)
_RULES: Final = {"mlir": _MLIR_RULES, "spirv": _SPIRV_RULES}
_TOKENS: Final = {
    language: re.compile("|".join(f"({pattern})" for pattern, _ in rules))
    for language, rules in _RULES.items()
}

LEXERS: Final[dict[Language, Lexer]] = {
    "llvm": LlvmLexer(),
    "assembly": GasLexer(),
    "python": PythonLexer(),
}

# The first match wins, so a kind comes before its parent.
STYLES: Final = (
    (Comment, "irx-comment"),
    (Keyword.Type, "irx-type"),
    (Keyword, "irx-op"),
    (Name.Function, "irx-op"),
    (Name.Variable.Global, "irx-symbol"),
    (Name.Variable, "irx-value"),
    (Name.Label, "irx-symbol"),
    (Number, "irx-literal"),
    (String, "irx-literal"),
)


def highlight(line: str, language: Language = "mlir") -> list[Token]:
    """The tokens of one line, which is cut short if it is too long to read."""
    return list(_highlighted(shorten(line, LONGEST_LINE), language))


@lru_cache(maxsize=4096)
def _highlighted(line: str, language: Language) -> tuple[Token, ...]:
    """Most lines are the same from one step to the next."""
    if language not in _RULES:
        return tuple(merge(_lex(line, language)))
    # The same, without making a token of each word and space first.
    rules, tokens, start, style = _RULES[language], [], 0, ""
    for match in _TOKENS[language].finditer(line):
        if (next_style := rules[(match.lastindex or 0) - 1][1]) != style:
            if end := match.start():
                tokens.append(_token(line[start:end], style))
            start, style = end, next_style
    return (*tokens, _token(line[start:], style)) if line else ()


def highlight_python(lines: Iterable[str]) -> list[list[Token]]:
    """The tokens of each line of some Python, whose strings may run over several lines."""
    rows: list[list[Token]] = [[]]
    code = "".join(f"{shorten(line, LONGEST_LINE)}\n" for line in lines)
    for _, kind, text in LEXERS["python"].get_tokens_unprocessed(code):
        first, *rest = (Token(part, _style(kind)) for part in text.split("\n"))
        rows[-1].append(first)
        rows += [[token] for token in rest]
    return [merge(row) for row in rows[:-1]]


def highlight_change(before: str, after: str) -> tuple[list[Token], list[Token]]:
    """The tokens of two versions of an MLIR line, with emphasis where they differ."""
    old, new = list(_lex(before, "mlir")), list(_lex(after, "mlir"))
    matcher = SequenceMatcher(a=_without_names(old), b=_without_names(new), autojunk=False)
    for verb, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        if verb != "equal":
            old[old_start:old_stop] = map(_emphasise, old[old_start:old_stop])
            new[new_start:new_stop] = map(_emphasise, new[new_start:new_stop])
    return merge(old), merge(new)


def merge(tokens: Iterable[Token]) -> list[Token]:
    """Join neighbours of one style, which keeps messages and pages small."""
    merged: list[Token] = []
    for token in tokens:
        if merged and merged[-1].style == token.style:
            merged[-1] = Token(merged[-1].text + token.text, token.style)
        elif token.text:
            merged.append(token)
    return merged


def shorten(text: str, limit: int) -> str:
    """`text`, or its start and an ellipsis if it is longer than `limit`."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _lex(line: str, language: Language) -> Iterator[Token]:
    if language in _RULES:
        found = _TOKENS[language].finditer(shorten(line, LONGEST_LINE))
        yield from (_token(match[0], _RULES[language][(match.lastindex or 0) - 1][1]) for match in found)
        return
    # Pygments' lexers expect each line to end with a line break.
    for _, kind, text in LEXERS[language].get_tokens_unprocessed(shorten(line, LONGEST_LINE) + "\n"):
        yield Token(text.removesuffix("\n"), _style(kind))


@cache
def _style(kind: tuple[str, ...]) -> str:
    return next((style for parent, style in STYLES if kind[: len(parent)] == parent), "")


def _without_names(tokens: list[Token]) -> list[str]:
    """Values are renumbered at every step, so a new name alone is no difference."""
    return ["%" if token.style == "irx-value" else token.text for token in tokens]


def _emphasise(token: Token) -> Token:
    return Token(token.text, f"{token.style} emphasis".strip())

// MLIR for CodeMirror. Each dialect brings its own syntax, so no grammar covers them all; but the tokens are
// the same everywhere and none spans lines, which is enough to colour text that is still half typed.

import { LanguageSupport, StreamLanguage, type StringStream } from "@codemirror/language";
import { tags } from "@lezer/highlight";

/** JupyterLab colours only some tags, and `typeName` is not one, so each kind borrows a tag that it does. */
const TAGS = {
  magic: tags.meta,
  remark: tags.lineComment,
  op: tags.keyword,
  value: tags.special(tags.variableName),
  symbol: tags.definition(tags.variableName),
  mlirType: tags.labelName,
  alias: tags.meta,
  text: tags.string,
  literal: tags.number,
};

type Kind = keyof typeof TAGS;

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;

/** The first match wins. */
const RULES: [pattern: RegExp, kind: Kind | null][] = [
  [/^%%.*/, "magic"],
  [/^\/\/.*/, "remark"],
  [new RegExp(`^${STRING}(?=\\()`), "op"],
  [new RegExp(`^@${STRING}`), "symbol"],
  [new RegExp(`^${STRING}?`), "text"],
  [/^[@^][\w$.]+/, "symbol"],
  [/^%[\w$.#-]+/, "value"],
  [/^#[\w$.]+/, "alias"],
  [/^(?:tensor|memref|vector|complex|tuple)<(?:(?:\d+|\[\d+\]|[?*])x)*(?:\w+\b(?!<)>?)?/, "mlirType"],
  [/^(?:![\w$.]+|(?:index|none|[su]?i\d+|[bt]?f\d+\w*)\b)/, "mlirType"],
  [/^[\w$.]+(?=\s*=(?!=))/, null], // The name of an attribute, which may have dots as an op's does.
  [/^(?:[a-z_]\w*(?:\.\w+)+|(?:module|return|call)\b)/, "op"],
  [/^(?:-?(?:0x[\da-fA-F]+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)|(?:true|false)\b)/, "literal"],
  [/^\w+/, null],
];

function token(stream: StringStream): Kind | null {
  if (stream.eatSpace()) return null;
  const rule = RULES.find(([pattern]) => stream.match(pattern));
  if (!rule) stream.next();
  return rule?.[1] ?? null;
}

export const mlir = new LanguageSupport(
  StreamLanguage.define({
    name: "mlir",
    token,
    tokenTable: TAGS,
    languageData: { commentTokens: { line: "//" }, closeBrackets: { brackets: ["(", "[", "{", '"'] } },
  }),
);

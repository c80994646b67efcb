// The words on a node: what they are, where each goes, and the room that they take.

import type { Node, Token } from "../protocol";
import { type Point, type Size, sum } from "./geometry";

type Role = "title" | "caption" | "note" | "heat";
type Phrase = { role: Role; tokens: Token[] };

export interface Label extends Size {
  /** Each phrase, at the start of its baseline. */
  phrases: (Phrase & Point)[];
  /** How much of the height belongs to a remark on this step alone. */
  overhang: number;
}

const MONO = 'ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';
const SANS = '-apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif';
export const FONTS: Record<Role, string> = {
  title: `12px ${MONO}`,
  caption: `11px ${SANS}`,
  note: `10.5px ${SANS}`,
  heat: `bold 10.5px ${SANS}`,
};
export const PADDING = 10;
const LINE_HEIGHT = 14;
const NOTE_HEIGHT = 13;
const WORD_GAP = 7;
/** The room that the fold control takes, to the left of a box's title. */
const TOGGLE_WIDTH = 15;
/** The room for "×12", to the right of it. */
export const COUNT_WIDTH = 40;
/** A note is cut short sooner than make its node wider than this. The hover has all of it. */
const NOTE_WIDTH = 210;
const MOST_CHANGES = 2;

/** One for each font, since setting a font takes longer than measuring with it. */
const rulers = new Map(Object.entries(FONTS).map(([role, font]) => [role, rulerFor(font)]));

function rulerFor(font: string) {
  const ruler = new OffscreenCanvas(0, 0).getContext("2d");
  if (ruler) ruler.font = font;
  return ruler;
}

export function plain(tokens: Token[]): string {
  return tokens.map(([text]) => text).join("");
}

export function caption({ caption, contents, body, layer }: Node): string {
  if (!contents || body) return caption;
  const operations = `${contents.operations.toLocaleString("en")} op${contents.operations === 1 ? "" : "s"}`;
  return [caption, layer ? operations : `${operations} folded`].filter(Boolean).join(" · ");
}

/** One change as "name old → new". */
export function changeTokens({ name, old, new: now }: Node["changes"][number]): Token[] {
  const tokens: Token[] = [
    [name, ""],
    [name && " ", ""],
    [old, now ? "old" : "old lost"],
    [old && now ? " → " : "", ""],
    [now, "new"],
  ];
  return tokens.filter(([text]) => text);
}

/** Phrases share a line while they fit in `room`, which for an op is none. */
export function labelOf(node: Node, room: number): Label {
  const left = PADDING + (node.contents ? TOGGLE_WIDTH : 0);
  const right = PADDING + (node.repeats > 1 ? COUNT_WIDTH : 0);
  const heading: Phrase[] = [{ role: "title", tokens: node.title }];
  if (caption(node)) heading.push({ role: "caption", tokens: [[caption(node), ""]] });
  const noteWidth = Math.max(NOTE_WIDTH, room - left - right, ...heading.map(widthOf));

  const label: Label = { phrases: [], width: 0, height: 0, overhang: 0 };
  let [x, y] = [left, 15.5];
  for (const phrase of [...heading, ...remarks(node).map((each) => shortened(each, noteWidth))]) {
    const width = widthOf(phrase);
    if (x > left && x + width + right > room) {
      [x, y] = [left, y + (phrase.role === "caption" ? LINE_HEIGHT : NOTE_HEIGHT)];
      if (phrase.role !== "caption" && !node.body) label.overhang = NOTE_HEIGHT;
    }
    label.phrases.push({ ...phrase, x, y });
    label.width = Math.max(label.width, 2 * Math.ceil((x + width + right) / 2));
    x += width + WORD_GAP;
  }
  return { ...label, height: y + 7.5 };
}

/** The time that a node took, if that is on show, and otherwise what the pass did to it. */
function remarks({ heat_label, changes, note, mark }: Node): Phrase[] {
  if (heat_label) return [{ role: "heat", tokens: [[heat_label, ""]] }];
  const said: Token[][] = note ? [[[note, ""]]] : [];
  const lines = changes.length > 0 && mark !== "replaced" ? changes.map(changeTokens) : said;
  return lines.slice(0, MOST_CHANGES).map((tokens) => ({ role: "note", tokens }));
}

/** Cuts the longest tokens first, so that both sides of "old → new" stay in sight. */
function shortened(phrase: Phrase, room: number): Phrase {
  const [old = "", now = ""] = ["old", "new"].map(
    (side) => phrase.tokens.find(([, style]) => style === side)?.[0],
  );
  const cut = (most: number): Phrase => ({
    ...phrase,
    tokens: phrase.tokens.map(([text, style]) => [
      excerpt(text, most, style === "old" || style === "new" ? sharedLength(old, now) : 0),
      style,
    ]),
  });
  let most = Math.min(120, sum(phrase.tokens.map(([text]) => text.length)));
  while (most > 8 && widthOf(cut(most)) > room) most = Math.floor(most * 0.92);
  return cut(most);
}

/** At most `most` letters of a text, among them the one at `focus`. */
function excerpt(text: string, most: number, focus: number): string {
  if (text.length <= most) return text;
  const start = focus < most - 1 ? 0 : Math.min(focus - Math.floor(most / 2) + 1, text.length - most + 1);
  const rest = start > 0 ? `…${text.slice(start)}` : text;
  return rest.length > most ? `${rest.slice(0, most - 1)}…` : rest;
}

function sharedLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

function widthOf({ role, tokens }: Phrase): number {
  const text = plain(tokens);
  return rulers.get(role)?.measureText(text).width ?? 8 * text.length;
}

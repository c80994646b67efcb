// Places rectangles joined by links. Graphviz sees only sizes and numbers, never the program's text.

import { runGraphviz } from "./graphviz";

export interface Size {
  width: number;
  height: number;
}

export interface Point {
  x: number;
  y: number;
}

export type Link = [source: number, target: number];

export interface Arrangement extends Size {
  /** The top left corner of each rectangle. */
  corners: Point[];
  /** Each link as an SVG path, which stops short of its target to leave room for an arrowhead. */
  paths: string[];
  /** Whether Graphviz gave up, and the rectangles were stacked instead. */
  stacked: boolean;
}

const POINTS_PER_INCH = 72;
const GAP = 16;
const RANK_GAP = 20;
const ARROW_LENGTH = 5;
const COLUMN_HEIGHT = 360;

export async function arrange(sizes: Size[], links: Link[]): Promise<Arrangement> {
  if (links.length === 0) return inColumns(sizes);
  const plain = await runGraphviz(toDot(sizes, links));
  return plain === null ? inOneStack(sizes, links) : fromPlain(plain, sizes, links);
}

function toDot(sizes: Size[], links: Link[]): string {
  const inches = (points: number) => (points / POINTS_PER_INCH).toFixed(3);
  // An edge aims at a rectangle's centre, which for a tall one would bring it in from the side.
  const isTall = (size?: Size) => size !== undefined && size.height > 0.8 * size.width;
  const edge = ([source, target]: Link) => {
    const port = (end: number, side: string) => (source < target && isTall(sizes[end]) ? side : "");
    return `${source}${port(source, ":s")} -> ${target}${port(target, ":n")}`;
  };
  const spine = longestChain(links);
  return [
    "digraph {",
    `nodesep=${inches(GAP)} ranksep=${inches(RANK_GAP)} nslimit=10 mclimit=1`,
    'node [shape=box fixedsize=true label=""] edge [arrowsize=0.45]',
    ...sizes.map(({ width, height }, index) => `${index} [width=${inches(width)} height=${inches(height)}]`),
    // Graphviz keeps a group in a straight line. Without one, a chain of layers drifts sideways.
    ...spine.map((index) => `${index} [group=spine]`),
    ...links.map(edge),
    "}",
  ].join("\n");
}

/** The rectangles on the longest path that follows the order of the program. */
function longestChain(links: Link[]): number[] {
  const chains = new Map<number, number[]>();
  let longest: number[] = [];
  for (const [source, target] of links.filter(([a, b]) => a < b).sort(([a], [b]) => a - b)) {
    const chain = [...(chains.get(source) ?? [source]), target];
    if (chain.length > (chains.get(target)?.length ?? 0)) chains.set(target, chain);
    if (chain.length > longest.length) longest = chain;
  }
  return longest;
}

/** Reads https://graphviz.org/docs/outputs/plain/, where lengths are inches and y points up. */
function fromPlain(plain: string, sizes: Size[], links: Link[]): Arrangement {
  const rows = plain
    .replaceAll("\\\n", "")
    .split("\n")
    .map((line) => line.split(" "));
  const points = (field?: string) => Math.round(Number(field) * POINTS_PER_INCH * 10) / 10;
  const [width, height] = [points(rows[0]?.[2]), points(rows[0]?.[3])];
  const point = (row: string[], at: number) => ({ x: points(row[at]), y: height - points(row[at + 1]) });

  const centres = new Map<number, Point>();
  const curves = new Map<string, Point[]>();
  for (const row of rows) {
    if (row[0] === "node") centres.set(Number(row[1]), point(row, 2));
    if (row[0] === "edge") {
      const controls = Array.from({ length: Number(row[3]) }, (_, index) => point(row, 4 + 2 * index));
      curves.set(`${row[1]},${row[2]}`, controls);
    }
  }
  const corners = sizes.map((size, index) => {
    const { x, y } = centres.get(index) ?? { x: 0, y: 0 };
    return { x: x - size.width / 2, y: y - size.height / 2 };
  });
  const paths = links.map((link) => bezier(curves.get(link.join()) ?? []));
  return { width, height, corners, paths, stacked: false };
}

function bezier(controls: Point[]): string {
  const [start, ...rest] = controls.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`);
  return start ? `M${start}C${rest.join(" ")}` : "";
}

/** Unconnected things, such as a module's functions, fill columns in the order of the text. */
function inColumns(sizes: Size[]): Arrangement {
  const area = sizes.reduce((sum, size) => sum + (size.width + GAP) * (size.height + GAP), 0);
  const limit = Math.max(COLUMN_HEIGHT, Math.sqrt(area / 2));
  let [x, y, width, height] = [0, 0, 0, 0];
  const corners = sizes.map((size) => {
    if (y > 0 && y + size.height > limit) [x, y] = [width + GAP, 0];
    const corner = { x, y };
    width = Math.max(width, x + size.width);
    height = Math.max(height, y + size.height);
    y += size.height + GAP;
    return corner;
  });
  return { width, height, corners, paths: [], stacked: false };
}

/** The layout that cannot fail: one column in program order, with links as arcs to its left. */
function inOneStack(sizes: Size[], links: Link[]): Arrangement {
  const margin = 120;
  let height = 0;
  const middles: number[] = [];
  const corners = sizes.map((size) => {
    const corner = { x: margin, y: height };
    middles.push(height + Math.min(size.height, 40) / 2);
    height += size.height + GAP;
    return corner;
  });
  const paths = links.map(([source, target]) => {
    const [from = 0, to = 0] = [middles[source], middles[target]];
    const bulge = Math.max(0, margin - 24 - 6 * Math.abs(target - source));
    return `M${margin},${from}C${bulge},${from} ${bulge},${to} ${margin - ARROW_LENGTH},${to}`;
  });
  const width = margin + Math.max(...sizes.map((size) => size.width));
  return { width, height: height - GAP, corners, paths, stacked: true };
}

// Decides how far across each cell of a grid goes.
//
// A reader finds things by where they were, so the last picture's places are kept for as long as they are
// nearly as tidy as Graphviz's own choice. Failing that their order is kept, and only then do we start afresh.
// Graphviz is asked only where edges would otherwise cross. It sees sizes, never the program's text.

import { sum } from "./geometry";
import { runGraphviz } from "./graphviz";
import type { Cell, Grid } from "./rows";
import { type Places, roomOf, settle, stiffness } from "./settle";

const POINTS_PER_INCH = 72;
/** How much untidier than a fresh placement the old one may be: a factor, and some pixels of edge on top. */
const TOLERANCE = { factor: 1.3, pixels: 160 };
/** A crossing is as untidy as this many pixels of edge. */
const CROSSING_COST = 60;
/** With more cells Graphviz would take longer than a step may. */
const MOST_FOR_GRAPHVIZ = 500;
const HOPS = 3;

/** `isRough` says that Graphviz failed, or ran out of time. */
export async function place(grid: Grid, old: Places): Promise<{ places: Places; isRough: boolean }> {
  const { places: fresh, isRough } = await placeAfresh(grid);
  if (old.size === 0) return { places: fresh, isRough };

  const limit = untidiness(grid, fresh) * TOLERANCE.factor + TOLERANCE.pixels;
  for (const pinned of [true, false]) {
    const places = untangle(grid, old, pinned);
    if (untidiness(grid, places) <= limit) return { places, isRough };
  }
  return { places: facing(old, fresh), isRough };
}

async function placeAfresh(grid: Grid): Promise<{ places: Places; isRough: boolean }> {
  const unaided = settle(grid, new Map<Cell, number>(), () => true);
  const isTangled = grid.rows.some((row) => edgesBelow(row, unaided).some(({ crossings }) => crossings > 0));
  if (!isTangled || grid.cells.length > MOST_FOR_GRAPHVIZ) return { places: unaided, isRough: false };
  const advice = await askGraphviz(grid);
  return { places: advice ? settle(grid, advice, () => true) : unaided, isRough: !advice };
}

async function askGraphviz({ cells, rows }: Grid): Promise<Places | null> {
  const indices = new Map(cells.map((cell, index) => [cell, index]));
  const inches = (cell: Cell) => (roomOf(cell) / POINTS_PER_INCH).toFixed(2);
  const plain = await runGraphviz(
    [
      'digraph { nodesep=0.02 nslimit=6 mclimit=0.5 splines=none node [shape=box fixedsize=true label=""]',
      ...cells.map((cell, index) => `${index} [width=${inches(cell)}]`),
      ...rows.map((row) => `{ rank=same ${row.map((cell) => indices.get(cell)).join(" ")} }`),
      ...cells.flatMap((upper, index) =>
        upper.below.map((lower) => `${index} -> ${indices.get(lower)} [weight=${stiffness(upper, lower)}]`),
      ),
      "}",
    ].join("\n"),
  );
  if (plain === null) return null;
  // See https://graphviz.org/docs/outputs/plain/.
  const nodes = [...plain.matchAll(/^node (\d+) (\S+)/gm)];
  return new Map(nodes.map(([, index, x]) => [cells[Number(index)] as Cell, Number(x) * POINTS_PER_INCH]));
}

/** Settles the old places, but lets lanes, inputs and new nodes hop over a neighbour to undo a crossing. */
function untangle(grid: Grid, old: Places, pinned: boolean): Places {
  const attempt = (hops: Places) =>
    settle(grid, new Map([...old, ...hops]), (cell) => pinned && !cell.isLane && !hops.has(cell));
  const isLoose = (cell: Cell) => cell.isLane || cell.above.length === 0 || !old.has(cell);
  let hops: Places = new Map();
  let places = attempt(hops);
  for (let round = 0; round < HOPS; round++) {
    const more = hopsFor(grid, places, isLoose);
    if (more.size === 0) break;
    hops = new Map([...hops, ...more]);
    const result = attempt(hops);
    if (untidiness(grid, result) >= untidiness(grid, places)) break;
    places = result;
  }
  return places;
}

/** New places for the loose cells whose edges would cross less on the other side of a neighbour. */
function hopsFor({ rows }: Grid, places: Places, isLoose: (cell: Cell) => boolean): Places {
  const at = (cell: Cell) => places.get(cell) ?? 0;
  const gain = (left: Cell[], right: Cell[]) =>
    sum(left.flatMap((a) => right.map((b) => Math.sign(at(a) - at(b)))));
  const hops: Places = new Map();
  const settled = new Set<Cell>();
  for (const row of rows.map((row) => [...row].sort((a, b) => at(a) - at(b)))) {
    row.slice(1).forEach((right, index) => {
      const left = row[index] as Cell;
      const [hopper, other, side] = isLoose(right) ? [right, left, -1] : [left, right, 1];
      if (!isLoose(hopper) || settled.has(left) || settled.has(right)) return;
      if (gain(left.above, right.above) + gain(left.below, right.below) <= 0) return;
      hops.set(hopper, at(other) + (side * (roomOf(other) + roomOf(hopper))) / 2);
      // If the far ends of these edges swapped too, they would cross again.
      for (const cell of [left, right, ...left.below, ...right.below]) settled.add(cell);
    });
  }
  return hops;
}

/** In pixels: the width, how far edges must go sideways, and their crossings. */
function untidiness({ cells, rows }: Grid, places: Places): number {
  const at = (cell: Cell) => places.get(cell) ?? 0;
  const ends = cells.flatMap((cell) => [at(cell) - cell.width / 2, at(cell) + cell.width / 2]);
  let cost = 2 * (ends.reduce((a, b) => Math.max(a, b)) - ends.reduce((a, b) => Math.min(a, b)));
  for (const { top, end, isSpine, crossings } of rows.flatMap((row) => edgesBelow(row, places))) {
    cost += Math.abs(top - end) * (isSpine ? 1.5 : 0.5) + CROSSING_COST * crossings;
  }
  return cost;
}

/** Each with the number of edges that cross it from the left. */
function edgesBelow(row: Cell[], places: Places) {
  const at = (cell: Cell) => places.get(cell) ?? 0;
  const edges = row.flatMap((upper) =>
    upper.below.map((lower) => ({ top: at(upper), end: at(lower), isSpine: upper.isSpine && lower.isSpine })),
  );
  return edges.map((edge) => ({
    ...edge,
    crossings: edges.filter(({ top, end }) => top < edge.top && end > edge.end).length,
  }));
}

/** `fresh` or its mirror image, whichever has more things on the side where they were. */
function facing(old: Places, fresh: Places): Places {
  const middle = sum([...old.values()]) / old.size;
  const agreement = sum([...old].map(([cell, x]) => (x - middle) * (fresh.get(cell) ?? 0)));
  return agreement >= 0 ? fresh : new Map([...fresh].map(([cell, x]) => [cell, -x]));
}

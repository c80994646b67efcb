// Decides how far across each cell of a grid goes.
//
// A reader finds things by where they were, so the last picture's places are kept for as long as they are
// nearly as tidy as Graphviz's own choice. Failing that their order is kept, and only then do we start afresh.
// Graphviz sees only sizes and numbers, never the program's text.

import { spread, sum } from "./geometry";
import { runGraphviz } from "./graphviz";
import type { Cell, Grid } from "./rows";

/** The centres of cells. */
export type Places = Map<Cell, number>;

const NODE_GAP = 18;
const LANE_GAP = 6;
const POINTS_PER_INCH = 72;
/** How much untidier than a fresh placement the old one may be: a factor, and some pixels of edge on top. */
const TOLERANCE = { factor: 1.3, pixels: 160 };
/** A crossing is as untidy as this many pixels of edge. */
const CROSSING_COST = 60;
/** With more cells Graphviz would take longer than a step may. */
const MOST_FOR_GRAPHVIZ = 500;
const SWEEPS = 12;
/** How much more an old place counts than a straight edge. */
const PINNED = 1000;

/** `isRough` says that Graphviz failed, or ran out of time. */
export async function place(grid: Grid, old: Places): Promise<{ places: Places; isRough: boolean }> {
  const advice = grid.cells.length <= MOST_FOR_GRAPHVIZ ? await askGraphviz(grid) : new Map<Cell, number>();
  const fresh = settle(grid, advice ?? new Map<Cell, number>(), Boolean(advice?.size));
  const isRough = advice === null;
  if (old.size === 0) return { places: fresh, isRough };

  const limit = untidiness(grid, fresh) * TOLERANCE.factor + TOLERANCE.pixels;
  for (const pinned of [true, false]) {
    const places = settle(grid, old, pinned);
    if (untidiness(grid, places) <= limit) return { places, isRough };
  }
  return { places: facing(old, fresh), isRough };
}

function roomOf({ isLane, width }: Cell): number {
  return width + (isLane ? LANE_GAP : NODE_GAP);
}

/** An edge within a lane, or from a node's only input to its only user, matters most to keep straight. */
function stiffness(upper: Cell, lower: Cell): number {
  if (upper.isLane && lower.isLane) return 8;
  return !upper.isLane && !lower.isLane && upper.above.length > 0 ? 3 : 1;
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

/**
 * Places every cell, in the order that `known` gives those that it has. The rest are drawn towards their
 * neighbours, sweep after sweep, and so are the known ones unless they are `pinned`.
 */
function settle({ rows }: Grid, known: Places, pinned: boolean): Places {
  const places = new Map(known);
  const orders = rows.map((row) => [...row]);
  const wish = (cell: Cell) => {
    const home = pinned && !cell.isLane ? known.get(cell) : undefined;
    const room = roomOf(cell);
    return home === undefined ? { ...pullOn(cell, places), room } : { x: home, weight: PINNED, room };
  };
  const rank = (cell: Cell) => known.get(cell) ?? wish(cell).x;
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const row of sweep % 2 ? [...orders].reverse() : orders) {
      if (sweep < SWEEPS / 2) {
        const ranks = new Map(row.map((cell) => [cell, rank(cell)]));
        row.sort((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
      }
      const centres = spread(row.map(wish));
      row.forEach((cell, index) => places.set(cell, centres[index] ?? 0));
    }
  }
  return places;
}

/** Near neighbours pull harder than far ones, so one edge ends up straight and not all of them askew. */
function pullOn(cell: Cell, places: Places): { x: number; weight: number } {
  const here = places.get(cell);
  let [moment, weight] = [(here ?? 0) * 1e-6, 1e-6];
  const pull = (other: Cell, strength: number) => {
    const x = places.get(other);
    if (x === undefined) return;
    const force = strength / Math.max(2, Math.abs(x - (here ?? x)));
    moment += force * x;
    weight += force;
  };
  for (const upper of cell.above) pull(upper, stiffness(upper, cell));
  for (const lower of cell.below) pull(lower, stiffness(cell, lower));
  return { x: moment / weight, weight };
}

/** In pixels: the width, how far edges must go sideways, and their crossings. */
function untidiness({ cells, rows }: Grid, places: Places): number {
  const at = (cell: Cell) => places.get(cell) ?? 0;
  const ends = cells.flatMap((cell) => [at(cell) - cell.width / 2, at(cell) + cell.width / 2]);
  let cost = 2 * (ends.reduce((a, b) => Math.max(a, b)) - ends.reduce((a, b) => Math.min(a, b)));
  for (const row of rows) {
    const edges = row.flatMap((upper) => upper.below.map((lower) => ({ top: at(upper), end: at(lower) })));
    for (const { top, end } of edges) {
      const crossings = edges.filter((other) => other.top < top && other.end > end).length;
      cost += Math.abs(top - end) / 2 + CROSSING_COST * crossings;
    }
  }
  return cost;
}

/** `fresh` or its mirror image, whichever has more things on the side where they were. */
function facing(old: Places, fresh: Places): Places {
  const middle = sum([...old.values()]) / old.size;
  const agreement = sum([...old].map(([cell, x]) => (x - middle) * (fresh.get(cell) ?? 0)));
  return agreement >= 0 ? fresh : new Map([...fresh].map(([cell, x]) => [cell, -x]));
}

// Moves the cells of a grid along their rows until edges are as straight as the given order allows.

import { clamp, median, spread } from "./geometry";
import type { Cell, Grid } from "./rows";

/** The centres of cells. */
export type Places = Map<Cell, number>;

const NODE_GAP = 18;
const LANE_GAP = 6;
const SWEEPS = 12;
/** How much more a pinned place counts than a straight edge. */
const PINNED = 1000;

export function roomOf({ isLane, width }: Cell): number {
  return width + (isLane ? LANE_GAP : NODE_GAP);
}

/** How much it matters that an edge is straight: most along the spine and in lanes, least from an input. */
export function stiffness(upper: Cell, lower: Cell): number {
  if (upper.isSpine && lower.isSpine && upper.above.length > 0) return 12;
  if (upper.isLane && lower.isLane) return 8;
  return !upper.isLane && !lower.isLane && upper.above.length > 0 ? 2 : 1;
}

/**
 * Places every cell, in the order that `known` gives those that it has. The rest are drawn towards their
 * neighbours, sweep after sweep, and so are the known ones unless they are pinned.
 */
export function settle({ rows }: Grid, known: Places, isPinned: (cell: Cell) => boolean): Places {
  const places = new Map(known);
  const orders = rows.map((row) => [...row]);
  const wish = (cell: Cell) => {
    const home = isPinned(cell) ? known.get(cell) : undefined;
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
  straighten(orders, places);
  return places;
}

/** The sweeps leave a lane hugging each node that it passes. This makes it run straight for as long as it can. */
function straighten(orders: Cell[][], places: Places): void {
  const at = (cell: Cell) => places.get(cell) ?? 0;
  const sides = new Map(orders.flatMap((row) => row.map((cell, n) => [cell, [row[n - 1], row[n + 1]]])));
  const leeway = (lane: Cell): [number, number] => {
    const [left, right] = sides.get(lane) ?? [];
    return [
      left ? at(left) + (roomOf(left) + roomOf(lane)) / 2 : -Infinity,
      right ? at(right) - (roomOf(right) + roomOf(lane)) / 2 : Infinity,
    ];
  };
  const starts = orders.flat().filter(({ isLane, above }) => isLane && !above[0]?.isLane);
  // A lane that moves may make room for its neighbour, on either side.
  for (const start of [...starts, ...[...starts].reverse()]) {
    let [run, least, most] = [[] as Cell[], -Infinity, Infinity];
    const align = () => {
      const x = clamp(median(run.map(at)) ?? 0, least, most);
      for (const lane of run) places.set(lane, x);
    };
    for (let lane: Cell | undefined = start; lane; lane = lane.below.find(({ isLane }) => isLane)) {
      const [left, right] = leeway(lane);
      if (left > most || right < least) {
        align();
        [run, least, most] = [[], left, right];
      }
      [run, least, most] = [[...run, lane], Math.max(least, left), Math.min(most, right)];
    }
    align();
  }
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

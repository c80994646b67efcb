// Sorts the nodes of a box into rows, so that edges point down and each joins one row to the next.
//
// An edge that passes a row gets a cell of its own there, a lane. All the uses of a value share its lanes,
// and branch off where they are needed.

import { groupBy } from "./geometry";

export type Link = [source: number, target: number];

/** A node, or a lane. */
export interface Cell {
  /** The index of the node, or for a lane that of the node that it hangs from. */
  node: number;
  isLane: boolean;
  row: number;
  width: number;
  above: Cell[];
  below: Cell[];
  /** Whether it is on the longest chain of nodes. Unless that is held straight, layers drift sideways. */
  isSpine?: boolean;
}

export interface Grid {
  /** The nodes in their own order, and then the lanes. */
  cells: Cell[];
  rows: Cell[][];
  /** The cells that each link passes, from the top down. A loop's back edge is followed backwards. */
  routes: { cells: Cell[]; isBack: boolean }[];
}

/** Beyond this a row no longer fits on a screen, so independent ops go under one another. */
const ROW_WIDTH = 860;
/** Nodes count by coarse sizes, so that a longer name seldom sends one to another row. Any two fit. */
const SIZES = [143, 215, 286, 430];

export function gridOf(widths: number[], links: Link[]): Grid {
  const back = backLinks(widths.length, links);
  const downwards = links.map((link): Link => (back.has(link) ? [link[1], link[0]] : link));
  const cells = rowNumbers(widths, downwards).map((row, node): Cell => {
    return { node, isLane: false, row, width: widths[node] ?? 0, above: [], below: [] };
  });
  const lanes = new Map<string, Cell>();
  const laneOf = (node: number, row: number, owner: string) => {
    const lane = lanes.get(`${owner} ${row}`) ?? { node, isLane: true, row, width: 0, above: [], below: [] };
    lanes.set(`${owner} ${row}`, lane);
    return lane;
  };
  const routes = links.map((link) => {
    const isBack = back.has(link);
    const [top, bottom] = (isBack ? [link[1], link[0]] : link).map((node) => cells[node]) as [Cell, Cell];
    const between = Array.from({ length: bottom.row - top.row - 1 }, (_, index) =>
      laneOf(top.node, top.row + 1 + index, isBack ? link.join() : `${top.node}`),
    );
    const route = [top, ...between, bottom];
    route.reduce(join);
    return { cells: route, isBack };
  });
  cells.push(...lanes.values());
  const rows = [...groupBy(cells, ({ row }) => row)].sort(([a], [b]) => a - b).map(([, row]) => row);
  markSpine(rows);
  return { cells, rows, routes };
}

function markSpine(rows: Cell[][]): void {
  const lengths = new Map<Cell | undefined, number>();
  const lengthOf = (cell?: Cell) => lengths.get(cell) ?? 0;
  const longest = (cells: Cell[]) =>
    cells.reduce<Cell | undefined>(
      (best, cell) => (lengthOf(cell) > lengthOf(best) ? cell : best),
      undefined,
    );
  const cells = rows.flat();
  for (const cell of cells) lengths.set(cell, lengthOf(longest(cell.above)) + (cell.isLane ? 0 : 1));
  for (let cell = longest(cells); cell; cell = longest(cell.above)) cell.isSpine = true;
}

function join(upper: Cell, lower: Cell): Cell {
  if (!upper.below.includes(lower)) {
    upper.below.push(lower);
    lower.above.push(upper);
  }
  return lower;
}

/** The links that close a cycle, in a depth-first walk from the first node. */
function backLinks(count: number, links: Link[]): Set<Link> {
  const leaving = groupBy(links, ([source]) => source);
  const [seen, open, back] = [new Set<number>(), new Set<number>(), new Set<Link>()];
  const visit = (node: number) => {
    if (seen.has(node)) return;
    seen.add(node);
    open.add(node);
    for (const link of leaving.get(node) ?? []) {
      if (open.has(link[1])) back.add(link);
      else visit(link[1]);
    }
    open.delete(node);
  };
  for (let node = 0; node < count; node++) visit(node);
  return back;
}

/** Each node goes as high as it can, and then sinks to its users if that makes the edges no longer. */
function rowNumbers(widths: number[], links: Link[]): number[] {
  const [entering, leaving] = [groupBy(links, (link) => link[1]), groupBy(links, (link) => link[0])];
  const rows = new Map<number, number>();
  const crowds = new Map<number, number>();
  const sizeOf = (node: number) => SIZES.find((size) => size >= 0.9 * (widths[node] ?? 0)) ?? ROW_WIDTH / 2;
  const crowd = (row: number, size: number) => crowds.set(row, (crowds.get(row) ?? 0) + size);
  const seat = (node: number, row: number, direction: 1 | -1) => {
    while ((crowds.get(row) ?? 0) + sizeOf(node) > ROW_WIDTH) row += direction;
    crowd(row, sizeOf(node));
    rows.set(node, row);
    return row;
  };
  // Nodes that only feed others are seated last, just above their first user.
  const isInput = (node: number) => !entering.has(node) && leaving.has(node);
  const rowOf = (node: number): number => {
    if (isInput(node)) return 0;
    const floor = () => Math.max(0, ...(entering.get(node) ?? []).map(([source]) => rowOf(source)));
    return rows.get(node) ?? seat(node, floor() + 1, 1);
  };
  const nodes = [...widths.keys()];
  nodes.forEach(rowOf);

  const lowest = (node: number) => Math.min(...(leaving.get(node) ?? []).map((link) => rowOf(link[1]))) - 1;
  for (const [node, row] of [...rows].reverse()) {
    const tethers = entering.get(node)?.filter(([source]) => !isInput(source)) ?? [];
    if (!leaving.has(node) || tethers.length > 1) continue;
    crowd(row, -sizeOf(node));
    seat(node, lowest(node), -1);
  }
  for (const node of nodes.filter(isInput)) seat(node, lowest(node), -1);
  return nodes.map((node) => rows.get(node) ?? 0);
}

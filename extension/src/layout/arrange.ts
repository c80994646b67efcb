// Arranges the contents of one box: rectangles, and the links between them.

import { type Point, type Rectangle, type Size, sum } from "./geometry";
import { place } from "./placement";
import { type Frame, LOOP_REACH, loopOf, type Route, routesOf } from "./routes";
import { type Cell, type Grid, gridOf, type Link } from "./rows";
import type { Places } from "./settle";

export interface Item extends Size {
  /** How much of its height is a note that the next step will not have. That hangs into the gap below. */
  overhang: number;
  /** Where its centre was in the last picture, across. */
  oldX?: number;
  /** Likewise the lanes of its edges, from the top down. */
  oldLanes?: number[];
}

export interface Arrangement extends Size {
  /** The top left corner of each rectangle. */
  corners: Point[];
  /** The lanes that hang from each rectangle. */
  lanes: number[][];
  routes: Route[];
  /** Whether it was made without Graphviz, which failed. */
  isRough: boolean;
}

const GAP = 16;
const ROW_GAP = 29;
const COLUMN_HEIGHT = 360;

export async function arrange(items: Item[], links: Link[]): Promise<Arrangement> {
  const loops = new Set(links.flatMap(([source, target]) => (source === target ? source : [])));
  const margin = (index: number) => (loops.has(index) ? LOOP_REACH : 0);
  const padded = items.map((item, index) => ({ ...item, width: item.width + 2 * margin(index) }));
  const others = links.filter(([source, target]) => source !== target);
  const arrangement = others.length > 0 ? await inRows(padded, others) : inColumns(padded);
  const corners = arrangement.corners.map(({ x, y }, index) => ({ x: x + margin(index), y }));
  const routes = arrangement.routes.values();
  const routeOf = ([source, target]: Link) =>
    source === target ? loopOf({ ...items[source], ...corners[source] } as Rectangle) : routes.next().value;
  return { ...arrangement, corners, routes: links.map(routeOf) as Route[] };
}

async function inRows(items: Item[], links: Link[]): Promise<Arrangement> {
  const grid = gridOf(
    items.map(({ width }) => width),
    links,
  );
  const { places, isRough } = await place(grid, oldPlaces(grid, items));
  const frames = framesOf(grid, items, places);
  const frameOf = (cell: Cell) => frames.get(cell) as Frame;
  const lanes = items.map((): number[] => []);
  for (const cell of grid.rows.flat()) if (cell.isLane) lanes[cell.node]?.push(frameOf(cell).x);
  return {
    width: [...frames.values()].reduce((most, { x, width }) => Math.max(most, x + width), 0),
    height: [...frames.values()].reduce((most, { rowBottom }) => Math.max(most, rowBottom), 0),
    corners: grid.cells.slice(0, items.length).map(frameOf),
    lanes,
    routes: routesOf(grid, frameOf),
    isRough,
  };
}

function oldPlaces({ cells }: Grid, items: Item[]): Places {
  const places: Places = new Map();
  for (const cell of cells) {
    const { oldX, oldLanes = [] } = items[cell.node] ?? {};
    const depth = cell.row - (cells[cell.node]?.row ?? 0) - 1;
    const x = cell.isLane ? (oldLanes[depth] ?? oldLanes.at(-1)) : oldX;
    if (x !== undefined) places.set(cell, x);
  }
  return places;
}

function framesOf({ cells, rows }: Grid, items: Item[], places: Places): Map<Cell, Frame> {
  const leftOf = (cell: Cell) => Math.round((places.get(cell) ?? 0) - cell.width / 2);
  const left = cells.reduce((least, cell) => Math.min(least, leftOf(cell)), Infinity);
  const itemOf = (cell: Cell) => (cell.isLane ? undefined : items[cell.node]) ?? { height: 0, overhang: 0 };
  const frames = new Map<Cell, Frame>();
  let rowTop = 0;
  for (const row of rows) {
    const depth = Math.max(...row.map(itemOf).map(({ height, overhang }) => height - overhang));
    const rowBottom = rowTop + Math.max(...row.map((cell) => itemOf(cell).height));
    for (const cell of row) {
      const { height, overhang } = itemOf(cell);
      // An input sits at the foot of its row, near to its user.
      const y = rowTop + (cell.above.length === 0 ? depth - height + overhang : 0);
      const foot = Math.max(rowBottom, y + height);
      frames.set(cell, { x: leftOf(cell) - left, y, width: cell.width, height, rowTop, rowBottom: foot });
    }
    rowTop += depth + ROW_GAP;
  }
  return frames;
}

/** Unconnected things, such as a module's functions, fill columns in the order of the text. */
function inColumns(items: Item[]): Arrangement {
  const area = sum(items.map(({ width, height }) => (width + GAP) * (height + GAP)));
  // The limit goes up by doubling, so that a little growth seldom moves anything to another column.
  const limit = COLUMN_HEIGHT * 2 ** Math.max(0, Math.floor(Math.log2(Math.sqrt(area) / COLUMN_HEIGHT)));
  let [x, y, width, height] = [0, 0, 0, 0];
  const corners = items.map((item) => {
    if (y > 0 && y + item.height > limit) [x, y] = [width + GAP, 0];
    const corner = { x, y };
    width = Math.max(width, x + item.width);
    height = Math.max(height, y + item.height);
    y += item.height + GAP;
    return corner;
  });
  return { width, height, corners, lanes: [], routes: [], isRough: false };
}

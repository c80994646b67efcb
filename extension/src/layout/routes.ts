// Draws edges through a placed grid: straight down within a row, and curving only between rows.

import { clamp, groupBy, type Point, type Rectangle, spread } from "./geometry";
import type { Cell, Grid } from "./rows";

/** An edge as two SVG paths. */
export interface Route {
  shaft: string;
  head: string;
}

/** A cell's own rectangle, and the stretch of its row that an edge must pass without turning. */
export type Frame = Rectangle & { rowTop: number; rowBottom: number };

/** An edge's way from one row to the next. */
interface Hop {
  upper: Cell;
  lower: Cell;
  start: number;
  end: number;
}

const HEAD = { length: 5, halfWidth: 3 };
const CORNER = 14;
const PORT_GAP = 11;
/** How far an edge from a node to itself sticks out. */
export const LOOP_REACH = 16;

export function routesOf({ routes }: Grid, frameOf: (cell: Cell) => Frame): Route[] {
  const hops = new Map<string, Hop>();
  const names = new Map<Cell, number>();
  const nameOf = (cell: Cell) => names.get(cell) ?? names.set(cell, names.size).size - 1;
  const ways = routes.map(({ cells, isBack }) =>
    cells.slice(1).map((lower, index) => {
      const upper = cells[index] as Cell;
      const key = `${nameOf(upper)} ${nameOf(lower)} ${isBack}`;
      const hop = hops.get(key) ?? { upper, lower, ...shortestWay(frameOf(upper), frameOf(lower)) };
      hops.set(key, hop);
      return hop;
    }),
  );
  separate([...hops.values()], "upper", "start", frameOf);
  separate([...hops.values()], "lower", "end", frameOf);
  return ways.map((way, index) => draw(way, routes[index]?.isBack ?? false, frameOf));
}

/** An edge from a node to itself: out at the foot of its left side, and back in at the top. */
export function loopOf({ x, y, height }: Rectangle): Route {
  const [top, foot, radius] = [y + 11, y + Math.max(height - 8, 23), 6];
  const corner = (x: number) => `a${radius},${radius} 0 0 1 ${at(x, -radius)}`;
  return {
    shaft: `M${at(x, foot)}h${radius - LOOP_REACH}${corner(-radius)}V${top + radius}${corner(radius)}H${x - HEAD.length}`,
    head: `M${at(x, top)}l${-HEAD.length},${HEAD.halfWidth}v${-2 * HEAD.halfWidth}z`,
  };
}

function centre({ x, width }: Rectangle): number {
  return x + width / 2;
}

/** The point nearest to `x` at which an edge may meet a rectangle. */
function port(frame: Rectangle, x: number): number {
  const reach = Math.max(0, frame.width / 2 - Math.max(CORNER, Math.min(frame.width / 5, 40)));
  return clamp(x, centre(frame) - reach, centre(frame) + reach);
}

/** Straight down from or to the middle of the narrower one, if the other reaches that far. */
function shortestWay(upper: Rectangle, lower: Rectangle): { start: number; end: number } {
  const [narrow, wide] = upper.width <= lower.width ? [upper, lower] : [lower, upper];
  const onWide = port(wide, centre(narrow));
  const onNarrow = port(narrow, onWide);
  return narrow === upper ? { start: onNarrow, end: onWide } : { start: onWide, end: onNarrow };
}

/** Gives each edge at one side of a node a port of its own, in the order in which they fan out. */
function separate(
  hops: Hop[],
  side: "upper" | "lower",
  end: "start" | "end",
  frameOf: (cell: Cell) => Frame,
) {
  const far = (hop: Hop) => centre(frameOf(side === "upper" ? hop.lower : hop.upper));
  for (const [cell, fan] of groupBy(hops, (hop) => hop[side])) {
    if (cell.isLane || fan.length === 1) continue;
    fan.sort((a, b) => far(a) - far(b));
    const { x, width } = frameOf(cell);
    const room = Math.min(PORT_GAP, (width - CORNER) / fan.length);
    const ports = spread(fan.map((hop) => ({ x: hop[end], weight: 1, room })));
    fan.forEach((hop, index) => {
      const [left, right] = [index * room, (fan.length - 1 - index) * room];
      hop[end] = clamp(ports[index] ?? 0, x + CORNER / 2 + left, x + width - CORNER / 2 - right);
    });
  }
}

function draw(way: Hop[], isBack: boolean, frameOf: (cell: Cell) => Frame): Route {
  const [first, last] = [way[0], way.at(-1)] as [Hop, Hop];
  const source = frameOf(first.upper);
  const top = { x: first.start, y: source.y + source.height };
  const bottom = { x: last.end, y: frameOf(last.lower).y };
  const curves = way.map((hop) => {
    const from = frameOf(hop.upper).rowBottom;
    const to = frameOf(hop.lower).rowTop - (hop === last ? HEAD.length : 0);
    const bend = (to - from) * 0.62;
    const controls = [at(hop.start, from + bend), at(hop.end, to - bend), at(hop.end, to)];
    return `L${at(hop.start, from)}C${controls.join(" ")}`;
  });
  return {
    shaft: `M${at(top.x, top.y)}${curves.join("")}L${at(bottom.x, bottom.y - (isBack ? 0 : HEAD.length))}`,
    head: isBack ? arrowhead(top, 1) : arrowhead(bottom, -1),
  };
}

function arrowhead({ x, y }: Point, tail: 1 | -1): string {
  return `M${at(x, y)}l${HEAD.halfWidth},${tail * HEAD.length}h${-2 * HEAD.halfWidth}z`;
}

function at(x: number, y: number): string {
  return `${x.toFixed(1)},${y.toFixed(1)}`;
}

// Chooses the part of a scene on which a step opens.

import { groupBy, median, overlap, type Point, type Rectangle, type Size, sum } from "./geometry";
import { counterparts, face, type Placed, type Scene } from "./scene";

/** How many of the first changes are tried as the anchor of the view. */
const ANCHORS = 8;
/** How far to either side of an anchor the view may be, as a share of its width; and how far below. */
const SHIFTS_ACROSS = [0, -0.12, 0.12, -0.24, 0.24, -0.36, 0.36];
const SHIFTS_DOWN = [0.2, 0.3, 0.4, 0.1, 0];
/** The reader's own view is left alone if it shows this share of what the best one would. */
const GOOD_ENOUGH = 0.6;

/** The window that shows the most: the selection if there is one, changes before the rest. */
export function bestView(scene: Scene, window: Size): Rectangle {
  const start = { x: 0, y: 0, ...window };
  let best = { score: -1, view: start };
  for (const [rank, anchor] of anchorsOf(scene).slice(0, ANCHORS).map(face).entries()) {
    for (const view of [start, ...viewsAround(anchor, window, scene)].filter((view) => holds(view, anchor))) {
      // People read from the start, so a view further on must be clearly better to win.
      const score = worthIn(scene, view) * (view.y === 0 ? 1.4 : 1) * (view.x === 0 ? 1.2 : 1) * 0.93 ** rank;
      if (score > best.score) best = { score, view };
    }
  }
  return best.view;
}

/** Whether `view` shows enough of what matters that moving to `best` would only be a disturbance. */
export function isGoodEnough(scene: Scene, view: Rectangle, best: Rectangle): boolean {
  const kind = kindsOf(scene).find((kind) => scene.nodes.some(kind));
  const showsOne = scene.nodes.some((placed) => kind?.(placed) && holds(view, face(placed)));
  return showsOne && worthIn(scene, view) >= GOOD_ENOUGH * worthIn(scene, best);
}

/** How far things have moved from one scene to the next, going by those that were in `view` if any were. */
export function drift(last: Scene, scene: Scene, view?: Rectangle): Point | undefined {
  const formerly = counterparts(last);
  const pairs = scene.nodes.flatMap((now) => formerly(now.node).map((then) => ({ then, now })));
  const seen = pairs.filter(({ then }) => !view || overlap(view, face(then)));
  const ops = seen.filter(({ then, now }) => !then.node.body && !now.node.body);
  const unchanged = ops.filter(({ then, now }) => then.node.id === now.node.id && !now.node.mark);
  const witnesses = [unchanged, ops, seen, pairs].find(({ length }) => length > 0) ?? [];
  const x = median(witnesses.map(({ then, now }) => now.x + now.width / 2 - then.x - then.width / 2));
  const y = median(witnesses.map(({ then, now }) => now.y - then.y));
  return x === undefined || y === undefined ? undefined : { x, y };
}

/** What a view should show, from the most pressing to the least. */
function kindsOf({ nodes }: Scene): ((placed: Placed) => boolean)[] {
  const hottest = nodes.reduce((most, { node }) => Math.max(most, node.body ? 0 : (node.heat ?? 0)), 0);
  return [
    ({ node }) => node.lit && !node.body,
    ({ node }) => node.lit,
    ({ node }) => hottest > 0 && node.heat === hottest && !node.body,
    isMarked,
    hidesChanges,
    ({ node }) => node.kind === "op" && !node.body,
    () => true,
  ];
}

/** The nodes of which the view must show at least one. */
function anchorsOf(scene: Scene): Placed[] {
  // Staying in the first function or executable that changed follows one kernel from step to step.
  const parts = [...groupBy(scene.nodes, ({ boxes, node }) => boxes[0] ?? node).values()];
  const candidates = kindsOf(scene).flatMap((kind) => parts.map((part) => part.filter(kind)));
  return candidates.find(({ length }) => length > 0) ?? [];
}

function viewsAround(anchor: Rectangle, window: Size, scene: Size): Rectangle[] {
  const within = (start: number, room: number) => Math.max(0, Math.min(room, start));
  return SHIFTS_DOWN.flatMap((down) =>
    SHIFTS_ACROSS.map((across) => ({
      ...window,
      x: within(anchor.x + anchor.width / 2 + (across - 0.5) * window.width, scene.width - window.width),
      y: within(anchor.y + (down - 0.5) * window.height, scene.height - window.height),
    })),
  );
}

function worthIn({ nodes }: Scene, view: Rectangle): number {
  return sum(nodes.filter((placed) => holds(view, face(placed))).map(worthOf));
}

function worthOf(placed: Placed): number {
  return placed.node.lit ? 12 : isMarked(placed) ? 6 : hidesChanges(placed) ? 2 : 1;
}

function isMarked({ node }: Placed): boolean {
  return node.mark !== null || node.note !== "";
}

function hidesChanges({ node }: Placed): boolean {
  return !node.body && Boolean(node.contents?.changes);
}

function holds(outer: Rectangle, inner: Rectangle): boolean {
  const slack = 1;
  return (
    inner.x >= outer.x - slack &&
    inner.y >= outer.y - slack &&
    inner.x + Math.min(inner.width, outer.width * 0.7) <= outer.x + outer.width + slack &&
    inner.y + inner.height <= outer.y + outer.height + slack
  );
}

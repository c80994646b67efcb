// Chooses the part of a scene on which a step opens.

import type { Point, Size } from "./arrange";
import { everyNode, type Placed, type Rectangle, type Scene } from "./scene";

/** How many of the first changes are tried as the anchor of the view. */
const ANCHORS = 8;
/** How far to either side of an anchor the view may be, as a share of its width; and how far below. */
const SHIFTS_ACROSS = [0, -0.12, 0.12, -0.24, 0.24, -0.36, 0.36];
const SHIFTS_DOWN = [0.2, 0.3, 0.4, 0.1, 0];

/** The centre of the window that shows the most: the selection if there is one, changes before the rest. */
export function bestCentre(scene: Scene, window: Size): Point {
  const sights = [...everyNode(scene)].map((placed) => ({ area: label(placed), worth: worthOf(placed) }));
  const anchors = anchorsOf(scene).slice(0, ANCHORS).map(label);
  const start = { x: 0, y: 0, ...window };
  let best = { score: -1, view: start };
  anchors.forEach((anchor, rank) => {
    for (const view of [start, ...viewsAround(anchor, window, scene)].filter((view) => holds(view, anchor))) {
      const worth = sights.reduce((sum, { area, worth }) => sum + (holds(view, area) ? worth : 0), 0);
      // People read from the start, so a view further on must be clearly better to win.
      const score = worth * (view.y === 0 ? 1.4 : 1) * (view.x === 0 ? 1.2 : 1) * 0.93 ** rank;
      if (score > best.score) best = { score, view };
    }
  });
  return { x: best.view.x + window.width / 2, y: best.view.y + window.height / 2 };
}

/** The nodes of which the view must show at least one. */
function anchorsOf(scene: Scene): Placed[] {
  // Staying in the first function or executable that changed follows one kernel from step to step.
  const parts = scene.nodes.map((placed) => [...everyNode({ ...scene, nodes: [placed] })]);
  const kinds: ((placed: Placed) => boolean)[] = [
    ({ node, inner }) => node.lit && !inner,
    ({ node }) => node.lit,
    isMarked,
    hidesChanges,
    ({ node, inner }) => node.kind === "op" && !inner,
  ];
  return (
    kinds.flatMap((kind) => parts.map((part) => part.filter(kind))).find(({ length }) => length > 0) ?? []
  );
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

function worthOf(placed: Placed): number {
  return placed.node.lit ? 12 : isMarked(placed) ? 6 : hidesChanges(placed) ? 2 : 1;
}

function isMarked({ node }: Placed): boolean {
  return node.mark !== null || node.note !== "";
}

function hidesChanges({ node, inner }: Placed): boolean {
  return !inner && Boolean(node.contents?.changes);
}

/** The part of a node that says what it is: all of it, or the title of an open box. */
function label({ x, y, width, height, inner }: Placed): Rectangle {
  return inner ? { x, y, width: Math.min(width, 240), height: inner.y } : { x, y, width, height };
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

// Chooses the part of a scene on which a step opens.

import type { Point, Size } from "./arrange";
import { everyNode, type Placed, type Rectangle, type Scene } from "./scene";

/** How many of the first changes are tried as the anchor of the view. */
const ANCHORS = 8;
/** How far to either side of an anchor the view may be, as a share of its width; and how far below. */
const SHIFTS_ACROSS = [0, -0.12, 0.12, -0.24, 0.24, -0.36, 0.36];
const SHIFTS_DOWN = [0.2, 0.3, 0.4, 0.1, 0];

/** The centre of the window that shows the most: the selection if there is one, changes before the rest. */
export function bestCentre(scene: Scene, window: Size, selection: number | null): Point {
  const nodes = [...everyNode(scene)];
  const selected = nodes.filter(({ node }) => selection !== null && node.op === selection);
  const changed = nodes.filter(showsChange);
  const firstOp = nodes.filter(({ node, inner }) => node.kind !== "argument" && !inner).slice(0, 1);
  const anchors = [selected, changed, firstOp].find((list) => list.length > 0) ?? [];

  const sights = nodes.map((placed) => ({ area: label(placed), worth: showsChange(placed) ? 6 : 1 }));
  const worthOf = (view: Rectangle) =>
    sights.reduce((sum, { area, worth }) => sum + (holds(view, area) ? worth : 0), 0);
  const within = (start: number, size: number, extent: number) => Math.max(0, Math.min(extent - size, start));

  let best = { worth: -1, view: { x: 0, y: 0, ...window } };
  anchors.slice(0, ANCHORS).forEach((anchor, rank) => {
    const area = label(anchor);
    const around = SHIFTS_DOWN.flatMap((down) =>
      SHIFTS_ACROSS.map((across) => ({
        x: within(area.x + area.width / 2 + (across - 0.5) * window.width, window.width, scene.width),
        y: within(area.y + (down - 0.5) * window.height, window.height, scene.height),
      })),
    );
    for (const corner of [{ x: 0, y: 0 }, ...around]) {
      const view = { ...corner, ...window };
      // People read from the start, so a later view must be clearly better to win.
      const head = corner.y === 0 ? 1.5 : 1;
      const worth = holds(view, area) ? worthOf(view) * head * 0.93 ** rank : 0;
      if (worth > best.worth) best = { worth, view };
    }
  });
  return { x: best.view.x + window.width / 2, y: best.view.y + window.height / 2 };
}

function showsChange({ node, inner }: Placed): boolean {
  return node.mark !== null || node.note !== "" || (!inner && Boolean(node.contents?.changes));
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

// Chooses the part of a scene on which a step opens.

import { median, overlap, type Point, type Rectangle, type Size, sum } from "./geometry";
import { counterparts, face, type Placed, type Scene } from "./scene";

/** How many of the first changes are tried as the anchor of the view, and how many of the rest. */
const ANCHORS = 8;
/** How far to either side of an anchor the view may be, as a share of its width; and how far below. */
const SHIFTS_ACROSS = [0, -0.12, 0.12, -0.24, 0.24, -0.36, 0.36];
const SHIFTS_DOWN = [0.2, 0.3, 0.4, 0.1, 0];
/** The reader's own view is left alone if it shows this share of what the best one would. */
const GOOD_ENOUGH = 0.7;
/** And if what it shows is no further off centre than this share of its width. */
const LOPSIDED = { whole: 0.25, cutOff: 0.04 };
/** A function or executable with less than this share of the changes of the busiest is only a side effect. */
const MAIN_WORK = 0.2;

/** The area that the picture is about, unless a selection or the heat matters more. */
export function subjectOf({ nodes }: Scene): Rectangle | undefined {
  if (nodes.some(({ node }) => node.lit || node.heat !== null)) return undefined;
  return nodes.find(({ node }) => node.is_subject && node.body) ?? movedWork(nodes);
}

/** If a pass made a function out of another's work, as hoisting does, both ends of the move are the story. */
function movedWork(nodes: Placed[]): Rectangle | undefined {
  const marked = nodes.filter(isMarked);
  const made = marked.find(({ node, boxes }) => boxes.length === 0 && node.body && node.mark !== "changed");
  const elsewhere = marked.some(({ boxes: [box] }) => box && box.mark === null);
  if (!made || !elsewhere) return undefined;
  const [x, y] = [Math.min(...marked.map(({ x }) => x)), Math.min(...marked.map(({ y }) => y))];
  const right = Math.max(...marked.map(({ x, width }) => x + width));
  const bottom = Math.max(...marked.map(({ y, height }) => y + height));
  return { x, y, width: right - x, height: bottom - y };
}

/** The window that shows the most: the selection if there is one, changes before the rest. */
export function bestView(scene: Scene, window: Size): Rectangle {
  const subject = subjectOf(scene);
  if (subject && subject.width <= window.width + 1 && subject.height <= window.height + 1) {
    const [across, down] = [window.width - subject.width, window.height - subject.height];
    return { ...window, x: subject.x - across / 2, y: subject.y - down / 2 };
  }
  const start = { x: 0, y: 0, ...window };
  const sights = sightsOf(scene);
  // Staying in the first function or executable that changed follows one kernel from step to step.
  const part = partAround(scene, sights[0]);
  const anchors = sights
    .filter((placed) => part.includes(placed))
    .filter((_, index, { length }) => index < ANCHORS || index % Math.ceil(length / ANCHORS) === 0);
  let best = { score: -1, view: start };
  for (const [rank, anchor] of anchors.map(face).entries()) {
    for (const view of [start, ...viewsAround(anchor, window, scene)].filter((view) => holds(view, anchor))) {
      // People read from the start, so a view further on must be clearly better to win.
      const score = worthIn(part, view) * (view.y === 0 ? 1.4 : 1) * (view.x === 0 ? 1.2 : 1) * 0.93 ** rank;
      if (score > best.score) best = { score, view };
    }
  }
  return { ...best.view, x: best.view.x + lopsidedness(part, best.view) };
}

/** Whether `view` shows enough of what matters that moving to `best` would only be a disturbance. */
export function isGoodEnough(scene: Scene, view: Rectangle, best: Rectangle): boolean {
  const sight = sightsOf(scene).find((placed) => holds(view, face(placed)));
  if (!sight) return false;
  const part = partAround(scene, sight);
  const offset = lopsidedness(part, view);
  const isCutOff = worthIn(part, { ...view, x: view.x + offset }) > worthIn(part, view);
  if (Math.abs(offset) > view.width * (isCutOff ? LOPSIDED.cutOff : LOPSIDED.whole)) return false;
  return worthIn(scene.nodes, view) >= GOOD_ENOUGH * worthIn(scene.nodes, best);
}

/** How far things have moved from one scene to the next, going by those that were in `view` if any were. */
export function drift(last: Scene, scene: Scene, view?: Rectangle): Point | undefined {
  const formerly = counterparts(last);
  const pairs = scene.nodes.flatMap((now) => formerly(now.node).map((then) => ({ then, now })));
  const seen = pairs.filter(({ then }) => !view || overlap(view, face(then)));
  const ops = seen.filter(({ then, now }) => !then.node.body && !now.node.body);
  const witnesses = [ops, seen, pairs].find(({ length }) => length > 0) ?? [];
  const x = median(witnesses.map(({ then, now }) => now.x + now.width / 2 - then.x - then.width / 2));
  const y = median(witnesses.map(({ then, now }) => now.y - then.y));
  return x === undefined || y === undefined ? undefined : { x, y };
}

/** The nodes of which a view must show at least one: those of the most pressing kind that there is. */
function sightsOf({ nodes }: Scene): Placed[] {
  const isOnSubject = ({ boxes }: Placed) => boxes.some((box) => box.is_subject);
  const hottest = nodes.reduce((most, { node }) => Math.max(most, node.heat ?? 0), 0);
  const workAround = ({ boxes, node }: Placed) => (boxes[0] ?? node).contents?.changes ?? 0;
  const busiest = nodes.reduce((most, placed) => Math.max(most, workAround(placed)), 0);
  const kinds: ((placed: Placed) => boolean)[] = [
    ({ node }) => node.lit && !node.body,
    ({ node }) => node.lit,
    ({ node }) => hottest > 0 && node.heat === hottest,
    ({ node }) => node.is_subject && !node.body,
    (placed) => isOnSubject(placed) && isMarked(placed),
    isOnSubject,
    (placed) => isMarked(placed) && workAround(placed) >= MAIN_WORK * busiest,
    isMarked,
    hidesChanges,
    ({ node }) => (node.kind === "op" || node.layer !== null) && !node.body,
  ];
  return kinds.map((kind) => nodes.filter(kind)).find(({ length }) => length > 0) ?? nodes;
}

/** All that is in the same function or executable as a node. One that is in none belongs with everything. */
function partAround({ nodes }: Scene, placed?: Placed): Placed[] {
  const box = placed?.boxes[0] ?? placed?.node;
  return box?.body ? nodes.filter(({ boxes, node }) => (boxes[0] ?? node) === box) : nodes;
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

/** How far to the right of the middle of `view` the middle of what it shows is. */
function lopsidedness(nodes: Placed[], view: Rectangle): number {
  const faces = nodes.map(face);
  const span = (areas: Rectangle[]) => ({
    left: Math.min(...areas.map(({ x }) => x)),
    right: Math.max(...areas.map(({ x, width }) => x + width)),
  });
  // What is cut off at the sides counts too, if all of it would fit.
  const band = { ...view, x: view.x - view.width, width: 3 * view.width };
  const shown = [band, view]
    .map((area) => span(faces.filter((each) => holds(area, each))))
    .find(({ left, right }) => left < right && right - left <= view.width);
  return shown ? (shown.left + shown.right - view.width) / 2 - view.x : 0;
}

function worthIn(nodes: Placed[], view: Rectangle): number {
  return sum(nodes.filter((placed) => holds(view, face(placed))).map(worthOf));
}

function worthOf(placed: Placed): number {
  if (placed.node.lit || placed.node.is_subject) return 20;
  if (placed.node.mark === "removed" || hidesChanges(placed)) return 3;
  return isMarked(placed) ? 10 : 1;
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

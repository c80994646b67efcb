// Animates one scene into the next. The page already holds the new scene; this only eases the eye into it.

import type { Point } from "./layout/geometry";
import { counterparts, type Placed, type Scene } from "./layout/scene";
import { between, DURATION_MS, type Pose, prefersStillness, tween } from "./tween";

const APPEAR: Pose = (progress) => ({ opacity: Math.max(0, (progress - 0.6) / 0.4) });

const catchUps = new WeakMap<Element, number>();

/** `shift` takes a point of `last` to the point of `scene` that is now at the same place on screen. */
export function morph(
  drawing: Element,
  last: Scene,
  scene: Scene,
  shift: Point,
  isSeen: (placed: Placed) => boolean,
) {
  if (prefersStillness()) return;
  const [nodes, wires, leaving] = [".nodes", ".wires", ".leaving"].map((name) => drawing.querySelector(name));
  const shifted = (placed: Placed) => ({ ...placed, x: placed.x + shift.x, y: placed.y + shift.y });
  const formerly = counterparts(last);
  const moved = new Set<string>();
  scene.nodes.forEach((now, index) => {
    const [element, former] = [nodes?.children[index] as SVGElement | undefined, formerly(now.node).at(-1)];
    const then = former && shifted(former);
    if (!element || (then && isSamePlace(then, now))) return;
    if (!isSeen(now) && !(then && isSeen(then))) return;
    moved.add(now.node.id);
    if (then) slide(element, then, now);
    else tween(element, APPEAR);
  });
  const old = new Set(last.wires.map(({ source, target }) => `${source} ${target}`));
  scene.wires.forEach(({ source, target }, index) => {
    const element = wires?.children[index] as SVGElement | undefined;
    const isInSight = [source, target].some((id) => isSeen(scene.byId.get(id) as Placed));
    const isNew = moved.has(source) || moved.has(target) || !old.has(`${source} ${target}`);
    if (element && isInSight && isNew) tween(element, APPEAR);
  });
  const heirs = counterparts(scene);
  for (const then of last.nodes.filter(({ node }) => !scene.byId.has(node.id) && !node.body).map(shifted)) {
    if (leaving && isSeen(then)) leave(leaving, then, heirs(then.node)[0] ?? then);
  }
}

/** Setting text is most of what a step costs the browser, so the words out of sight wait until all is at rest. */
export function postponeWords(drawing: Element, scene: Scene, isSeen: (placed: Placed) => boolean): void {
  const elements = [...(drawing.querySelector(".nodes")?.children ?? [])];
  scene.nodes.forEach((placed, index) => elements[index]?.toggleAttribute("data-postponed", !isSeen(placed)));
  const catchUp = () => elements.forEach((element) => element.removeAttribute("data-postponed"));
  clearTimeout(catchUps.get(drawing));
  catchUps.set(drawing, setTimeout(catchUp, 2 * DURATION_MS));
}

function isSamePlace(a: Placed, b: Placed): boolean {
  return Math.hypot(a.x - b.x, a.y - b.y, a.width - b.width, a.height - b.height) < 0.5;
}

function position(from: Placed, to: Placed): Pose {
  return (at) => ({ transform: `translate(${between(from.x, to.x, at)}px, ${between(from.y, to.y, at)}px)` });
}

function extent(from: Placed, to: Placed): Pose {
  return (at) => ({
    width: `${between(from.width, to.width, at)}px`,
    height: `${between(from.height, to.height, at)}px`,
  });
}

function slide(element: SVGElement, then: Placed, now: Placed): void {
  tween(element, position(then, now));
  if (then.width === now.width && then.height === now.height) return;
  for (const rect of element.querySelectorAll<SVGElement>(":scope > rect")) tween(rect, extent(then, now));
  // Words would stick out of a node that is still growing.
  if (then.width < now.width - 20) for (const text of element.querySelectorAll("text")) tween(text, APPEAR);
}

/** The outline of a node that has gone sinks into its heir, or fades where it was. */
function leave(layer: Element, then: Placed, heir: Placed): void {
  const rect = layer.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "rect"));
  rect.setAttribute("rx", "6");
  rect.dataset.family = then.node.family;
  const pose: Pose = (at) => ({ ...position(then, heir)(at), ...extent(then, heir)(at), opacity: 1 - at });
  tween(rect, pose, () => rect.remove());
}

// Eases the styles of SVG elements, a frame at a time.
//
// `Element.animate` would give each element a compositor layer of its own. Without a graphics card,
// blending dozens of those costs several times as much as all the rest of a step.

export const DURATION_MS = 320;

/** The styles of an element when the motion has come so far, from 0 to 1. */
export type Pose = (progress: number) => Record<string, string | number>;

interface Tween {
  pose: Pose;
  start?: number;
  then?: () => void;
}

const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const running = new Map<SVGElement, Tween>();
let frame: number | undefined;

export function prefersStillness(): boolean {
  return stillness.matches;
}

/** Overrides an element's attributes for a while. They must already say where it ends. */
export function tween(element: SVGElement, pose: Pose, then?: () => void): void {
  finish(element);
  if (prefersStillness()) return;
  running.set(element, { pose, then });
  Object.assign(element.style, pose(0));
  frame ??= requestAnimationFrame(advance);
}

export function finish(element: SVGElement): void {
  const { pose, then } = running.get(element) ?? {};
  running.delete(element);
  for (const name of Object.keys(pose?.(1) ?? {})) element.style.removeProperty(name);
  then?.();
}

export function finishWithin(container: Element): void {
  for (const element of running.keys()) if (container.contains(element)) finish(element);
}

export function between(from: number, to: number, progress: number): number {
  return from + (to - from) * progress;
}

function advance(now: number): void {
  for (const [element, each] of running) {
    const elapsed = (now - (each.start ??= now)) / DURATION_MS;
    if (elapsed >= 1) finish(element);
    else Object.assign(element.style, each.pose(eased(elapsed)));
  }
  frame = running.size > 0 ? requestAnimationFrame(advance) : undefined;
}

/** Starts gently, and slows down for long. */
function eased(time: number): number {
  return 1 - (1 - time) ** 4 * (1 + 4 * time);
}

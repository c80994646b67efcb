// Shows a picture in one pane or two, and carries the camera and the eye from each picture to the next.

import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Camera } from "../camera";
import { drift } from "../layout/focus";
import { overlap, type Point, type Size } from "../layout/geometry";
import { warmGraphviz } from "../layout/graphviz";
import type { Picture } from "../layout/pictures";
import type { Placed, Scene } from "../layout/scene";
import { morph, postponeWords } from "../motion";
import { DURATION_MS, finishWithin } from "../tween";
import type { Actions } from "./Drawing";
import { Pane } from "./Pane";

export interface Showing extends Picture {
  /** What the picture is of. When that changes, the camera looks for what matters in it. */
  subject: string;
  /** The box that the reader folded or unfolded last, which then stays under the pointer. */
  toggled?: string;
}

interface Props {
  showing?: Showing;
  camera: Camera;
  selection: number | null;
  actions: Actions;
}

const NOWHERE = { x: 0, y: 0 };
/** A change of height by more pixels than this is no drag of the corner, but a move to or from full screen. */
const JUMP = 100;

export function Stage({ showing, camera, ...props }: Props) {
  const stage = useRef<HTMLDivElement>(null);
  const size = useSize(stage);
  const shown = useRef<{ showing: Showing; frame: Size }>(undefined);
  const movedAt = useRef(-Infinity);
  useLayoutEffect(() => {
    const frames = [...(stage.current?.querySelectorAll<SVGSVGElement>(".graph") ?? [])];
    const drawing = frames.at(-1)?.querySelector(".drawing");
    if (!showing || !size || !drawing) return;
    const [last, frame] = [shown.current, { width: size.width / frames.length, height: size.height }];
    shown.current = { showing, frame };
    const seen = camera.view;
    camera.attach(frames, frame);
    if (!last) return camera.open(showing.scene);
    if (last.showing !== showing) {
      // Someone who leafs through steps faster than they can be animated wants to see each at once.
      const isHurried = performance.now() - movedAt.current < DURATION_MS;
      movedAt.current = performance.now();
      carryOver(last.showing, showing, camera, drawing, isHurried);
    } else if (Math.abs(frame.height - last.frame.height) > JUMP) camera.reframe(showing.scene, seen);
    if (last.frame.width !== frame.width || last.frame.height !== frame.height) camera.attend(showing.scene);
  }, [showing, size, camera]);

  const isDrawn = Boolean(showing && size);
  useEffect(() => void (isDrawn && warmGraphviz()), [isDrawn]);

  const origin = useMemo(
    () => (showing?.before && drift(showing.before, showing.scene)) ?? NOWHERE,
    [showing],
  );
  return (
    <div class="stage" ref={stage} aria-busy={!size}>
      {showing?.before && <Pane name="before" scene={showing.before} {...{ origin, camera, ...props }} />}
      {showing && <Pane name="after" scene={showing.scene} origin={NOWHERE} {...{ camera, ...props }} />}
    </div>
  );
}

function carryOver(last: Showing, next: Showing, camera: Camera, drawing: Element, isHurried: boolean): void {
  finishWithin(drawing);
  const isNewSubject = last.subject !== next.subject;
  const held = isNewSubject ? undefined : cornerShift(last.scene, next.scene, next.toggled);
  const shift = held ?? drift(last.scene, next.scene, camera.view);
  if (shift) camera.follow(shift);
  else camera.open(next.scene);
  const start = camera.view;
  if (shift && isNewSubject) camera.attend(next.scene);
  const end = camera.view;
  const isSeen = (placed: Placed) => overlap(end, placed) || (!isHurried && overlap(start, placed));
  if (isNewSubject) postponeWords(drawing, next.scene, isSeen);
  if (isHurried) finishWithin(drawing.parentElement as Element);
  else if (shift) morph(drawing, last.scene, next.scene, shift, isSeen);
}

function cornerShift(last: Scene, next: Scene, id = ""): Point | undefined {
  const [then, now] = [last.byId.get(id), next.byId.get(id)];
  return then && now && { x: now.x - then.x, y: now.y - then.y };
}

/** A notebook may build a widget off screen, where it has no size yet. */
function useSize(element: RefObject<HTMLElement | null>): Size | undefined {
  const [size, setSize] = useState<Size>();
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      const { width = 0, height = 0 } = entry?.contentRect ?? {};
      if (width > 0 && height > 0) setSize({ width, height });
    });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return size;
}

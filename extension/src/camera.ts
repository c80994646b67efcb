// Pans and zooms a drawing, or two side by side as one, and decides where to look.

import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity, ZoomTransform } from "d3-zoom";
import { bestView, isGoodEnough, subjectOf } from "./layout/focus";
import { clamp, type Point, type Rectangle, type Size } from "./layout/geometry";
import type { Scene } from "./layout/scene";
import { between, finish, tween } from "./tween";

const MARGIN = 14;
const SCALES: [number, number] = [0.02, 3];
/** Below this scale text is hard to read, so the camera would rather show a part than go there. */
const LEGIBLE = 0.85;
/** Still worth it, if that shows everything. */
const NEARLY_LEGIBLE = 0.65;
/** A frame this tall shows enough at full size. */
const ROOMY = 600;

export class Camera {
  private readonly behaviour = zoom<SVGSVGElement, unknown>()
    .scaleExtent(SCALES)
    .clickDistance(4)
    .filter(isForCamera)
    .wheelDelta(
      (event: WheelEvent) => -Math.sign(event.deltaY) * Math.min(0.25, Math.abs(event.deltaY) / 50),
    );
  private frames: SVGSVGElement[] = [];
  private size: Size = { width: 0, height: 0 };
  private transform = zoomIdentity;
  /** Whether the reader chose the scale, which later steps then keep. */
  private isZoomed = false;

  constructor(private readonly onMove: (view: Rectangle) => void) {
    this.behaviour.on("zoom", ({ transform, sourceEvent }: D3ZoomEvent<SVGSVGElement, unknown>) => {
      if (sourceEvent && transform.k !== this.transform.k) this.isZoomed = true;
      this.moveTo(transform);
    });
  }

  /** The part of the scene that is on screen. */
  get view(): Rectangle {
    return this.viewFrom(this.transform);
  }

  /** Takes over frames of one size, and keeps in their middle what was there before. */
  attach(frames: SVGSVGElement[], size: Size): void {
    for (const frame of frames) select(frame).call(this.behaviour).on("dblclick.zoom", null);
    const across = (size.width - this.size.width) / 2;
    [this.frames, this.size] = [frames, size];
    this.moveTo(this.transform.translate(across / this.transform.k, 0));
  }

  /** Where a point of the scene is in its frame. */
  onScreen({ x, y }: Point): Point {
    return { x: this.transform.applyX(x), y: this.transform.applyY(y) };
  }

  zoomBy(factor: number): void {
    const { x, y, width, height } = this.view;
    const scale = clamp(this.transform.k * factor, ...SCALES);
    this.isZoomed = true;
    this.glideTo(
      zoomIdentity
        .translate(this.size.width / 2, this.size.height / 2)
        .scale(scale)
        .translate(-x - width / 2, -y - height / 2),
    );
  }

  /** Shows the whole scene, however small that makes it. */
  fit(scene: Size): void {
    this.isZoomed = false;
    this.glideTo(this.lookingAt(scene, { x: 0, y: 0 }, this.scaleToFit(scene)));
  }

  /** Shows as much as is legible, around the selected op, or else where the first changes are. */
  open(scene: Scene): void {
    const scale = this.scaleFor(scene);
    this.moveTo(this.lookingAt(scene, bestView(scene, this.windowAt(scale)), scale));
  }

  /** Like `open`, but moves along as few axes as will bring what matters into view. */
  attend(scene: Scene): void {
    const scale = this.scaleFor(scene);
    const best = bestView(scene, this.windowAt(scale));
    const [here, there] = [this.transform, this.lookingAt(scene, best, scale)];
    const whole = [{ x: 0, y: 0, ...scene }, subjectOf(scene)].find(
      (area) => area && !this.isZoomed && scale <= this.scaleToFit(area),
    );
    const willDo = (transform: ZoomTransform) => {
      const view = this.viewFrom(transform);
      return whole ? showsAll(view, whole) : isGoodEnough(scene, view, best);
    };
    if (here.k >= scale * 0.8 && willDo(here)) return;
    const nearer = [new ZoomTransform(scale, here.x, there.y), new ZoomTransform(scale, there.x, here.y)];
    this.glideTo((here.k === scale && !whole && nearer.find(willDo)) || there);
  }

  /** Makes the most of a frame that has grown or shrunk, around what was in the middle of the `last` view. */
  reframe(scene: Scene, last: Rectangle): void {
    const scale = this.scaleFor(scene);
    const { width, height } = this.windowAt(scale);
    const corner = { x: last.x + (last.width - width) / 2, y: last.y + (last.height - height) / 2 };
    this.moveTo(this.lookingAt(scene, corner, scale));
  }

  /** Pans as little as will bring `area` into view. */
  reveal(area: Rectangle): void {
    const { x, y, width, height } = this.view;
    const past = (start: number, extent: number, room: number) =>
      Math.min(start - MARGIN, Math.max(0, start + extent + MARGIN - room));
    const [across, down] = [past(area.x - x, area.width, width), past(area.y - y, area.height, height)];
    if (across || down) this.glideTo(this.transform.translate(-across, -down));
  }

  /** Keeps up with a scene whose contents have moved by so much, so that on screen they have not. */
  follow({ x, y }: Point): void {
    if (x || y) this.moveTo(this.transform.translate(-x, -y));
  }

  /** Pans by a number of pixels on screen. */
  panBy(x: number, y: number): void {
    this.glideTo(this.transform.translate(x / this.transform.k, y / this.transform.k));
  }

  private viewFrom({ x, y, k }: ZoomTransform): Rectangle {
    return { x: -x / k, y: -y / k, width: this.size.width / k, height: this.size.height / k };
  }

  private moveTo(transform: ZoomTransform): void {
    this.transform = transform;
    for (const frame of this.frames) {
      // d3 starts each gesture from the transform that it keeps on the element.
      select(frame).property("__zoom", transform);
      finish(drawingIn(frame));
      drawingIn(frame).setAttribute("transform", transform.toString());
    }
    this.onMove(this.view);
  }

  private glideTo(transform: ZoomTransform): void {
    const from = this.transform;
    const pose = (progress: number) => {
      const [x, y, k] = (["x", "y", "k"] as const).map((name) =>
        between(from[name], transform[name], progress),
      );
      return { transform: `translate(${x}px, ${y}px) scale(${k})` };
    };
    this.moveTo(transform);
    for (const frame of this.frames) tween(drawingIn(frame), pose);
  }

  private windowAt(scale: number): Size {
    return { width: (this.size.width - 2 * MARGIN) / scale, height: (this.size.height - 2 * MARGIN) / scale };
  }

  private scaleToFit({ width, height }: Size): number {
    const window = this.windowAt(1);
    return clamp(Math.min(window.width / width, window.height / height), SCALES[0], 1);
  }

  private scaleFor(scene: Scene): number {
    if (this.isZoomed) return this.transform.k;
    const wholes = [scene, subjectOf(scene) ?? scene].map((area) => this.scaleToFit(area));
    return wholes.find((scale) => scale >= NEARLY_LEGIBLE) ?? (this.size.height >= ROOMY ? 1 : LEGIBLE);
  }

  /** Puts `corner` at the top left, as nearly as can be done without showing empty space beside the scene. */
  private lookingAt(scene: Size, corner: Point, scale: number): ZoomTransform {
    const offset = (frame: number, extent: number, start: number) => {
      const slack = frame - extent * scale;
      return slack >= 2 * MARGIN ? slack / 2 : clamp(MARGIN - start * scale, slack - MARGIN, MARGIN);
    };
    const x = offset(this.size.width, scene.width, corner.x);
    const y = offset(this.size.height, scene.height, corner.y);
    return zoomIdentity.translate(x, y).scale(scale);
  }
}

function drawingIn(frame: SVGSVGElement): SVGElement {
  return frame.lastElementChild as SVGElement;
}

/** A plain wheel scrolls the notebook. A pinch arrives as a wheel event with Ctrl down. */
function isForCamera(event: MouseEvent): boolean {
  return event.type === "wheel" ? event.ctrlKey || event.metaKey : !event.button;
}

function showsAll({ x, y, width, height }: Rectangle, area: Rectangle): boolean {
  return x <= area.x && y <= area.y && x + width >= area.x + area.width && y + height >= area.y + area.height;
}

// Pans and zooms a drawing, and decides where to look.

import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import type { Point } from "./layout/arrange";
import { bestCentre } from "./layout/focus";
import type { Scene } from "./layout/scene";

const MARGIN = 18;
/** Below this scale text is hard to read, so the camera would rather show a part than go there. */
const LEGIBLE = 0.8;
/** Still worth it, if that shows everything. */
const NEARLY_LEGIBLE = 0.7;

export class Camera {
  private readonly behaviour = zoom<SVGSVGElement, unknown>()
    .scaleExtent([0.02, 3])
    .clickDistance(4)
    // A plain wheel scrolls the notebook. A pinch arrives as a wheel event with Ctrl down.
    .filter((event: MouseEvent) => (event.type === "wheel" ? event.ctrlKey || event.metaKey : !event.button))
    .wheelDelta(
      (event: WheelEvent) => -Math.sign(event.deltaY) * Math.min(0.25, Math.abs(event.deltaY) / 50),
    );

  constructor(
    private readonly frame: SVGSVGElement,
    drawing: SVGGElement,
    onMove: (centre: Point) => void,
  ) {
    this.behaviour.on("zoom", ({ transform }: D3ZoomEvent<SVGSVGElement, unknown>) => {
      drawing.setAttribute("transform", transform.toString());
      const [x, y] = transform.invert([frame.clientWidth / 2, frame.clientHeight / 2]);
      onMove({ x, y });
    });
    select(frame).call(this.behaviour).on("dblclick.zoom", null);
  }

  zoomBy(factor: number): void {
    this.behaviour.scaleBy(select(this.frame), factor);
  }

  /** Shows the whole scene, however small that makes it. */
  fit(scene: Scene): void {
    this.lookAt(scene, { x: scene.width / 2, y: scene.height / 2 }, this.scaleToFit(scene));
  }

  /** Shows as much as is legible, around the selected op, or else where the first changes are. */
  open(scene: Scene): void {
    const whole = this.scaleToFit(scene);
    const scale = whole >= NEARLY_LEGIBLE ? whole : LEGIBLE;
    const { clientWidth, clientHeight } = this.frame;
    const window = { width: (clientWidth - 2 * MARGIN) / scale, height: (clientHeight - 2 * MARGIN) / scale };
    this.lookAt(scene, bestCentre(scene, window), scale);
  }

  /** Moves the drawing so that what was at `before` and is now at `after` stays put on screen. */
  follow(before: Point, after: Point): void {
    this.behaviour.translateBy(select(this.frame), before.x - after.x, before.y - after.y);
  }

  /** Pans by a number of pixels on screen. */
  panBy(x: number, y: number): void {
    const { k } = zoomTransform(this.frame);
    this.behaviour.translateBy(select(this.frame), x / k, y / k);
  }

  private scaleToFit({ width, height }: Scene): number {
    const { clientWidth, clientHeight } = this.frame;
    return Math.max(
      0.02,
      Math.min(1, (clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height),
    );
  }

  /** Centres `point`, as nearly as can be done without showing empty space beside the scene. */
  private lookAt(scene: Scene, point: Point, scale: number): void {
    const offset = (frame: number, extent: number, centre: number) => {
      const slack = frame - extent * scale;
      if (slack >= 2 * MARGIN) return slack / 2;
      return Math.min(MARGIN, Math.max(slack - MARGIN, frame / 2 - centre * scale));
    };
    const x = offset(this.frame.clientWidth, scene.width, point.x);
    const y = offset(this.frame.clientHeight, scene.height, point.y);
    this.behaviour.transform(select(this.frame), zoomIdentity.translate(x, y).scale(scale));
  }
}

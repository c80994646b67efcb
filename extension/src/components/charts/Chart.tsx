// What the memory and timeline charts share: a horizontal axis that zooms, and items that the pointer or the
// arrow keys pick out.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "../parts";
import type { Span } from "./scales";

export const LEFT = 68;
const RIGHT = 14;
const ZOOM = 1.6;
const DRAG_PIXELS = 4;

export interface Frame {
  width: number;
  height: number;
  right: number;
  span: Span;
  /** The pixel for a place on the axis, kept within the plot. */
  x: (place: number) => number;
  /** The item under the pointer or the keyboard's cursor. */
  active: number | null;
}

interface ChartProps {
  label: string;
  /** The axis runs from 0 to `length`, and zooms in until `shortest` fills the plot. */
  length: number;
  shortest: number;
  count: number;
  spanOf: (item: number) => Span;
  /** A selected item, to bring into view. */
  lit: number | undefined;
  /** Each element with a `data-item` is that item. */
  draw: (frame: Frame) => ComponentChildren;
  describe: (item: number) => ComponentChildren;
  choose: (item: number | null) => void;
  /** Stands beside the zoom buttons. */
  children: ComponentChildren;
}

export function Chart({ label, length, shortest, count, spanOf, lit, ...props }: ChartProps) {
  const plot = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(plot);
  const [span, setSpan] = useState({ start: 0, end: length });
  const [active, setActive] = useState<{ item: number; x?: number; y?: number } | null>(null);
  const drag = useRef<{ x: number; span: Span; moved: boolean } | null>(null);

  const shown = span.end - span.start;
  const right = width - RIGHT;
  const perPixel = shown / (right - LEFT);
  const x = (place: number) => Math.min(Math.max(LEFT + (place - span.start) / perPixel, LEFT), right);
  const show = (start: number, extent = shown) => {
    const kept = Math.max(Math.min(start, length - extent), 0);
    setSpan({ start: kept, end: kept + extent });
  };
  const zoom = (factor: number, around: number) => {
    const extent = Math.min(Math.max(shown / factor, shortest), length);
    show(around - ((around - span.start) * extent) / shown, extent);
  };
  const middleOf = ({ start, end }: Span) => (Math.max(start, span.start) + Math.min(end, span.end)) / 2;
  const isInView = ({ start, end }: Span) => end > span.start && start < span.end;
  const centre = active?.item ?? lit;
  const pivot = middleOf(centre !== undefined && isInView(spanOf(centre)) ? spanOf(centre) : span);
  const reveal = (item: number) => isInView(spanOf(item)) || show(spanOf(item).start - shown / 3);
  const revealed = useRef(lit);
  useLayoutEffect(() => {
    if (lit !== undefined && lit !== revealed.current) reveal(lit);
    revealed.current = lit;
  });

  const moveTo = (wanted: number) => {
    const item = Math.min(Math.max(wanted, 0), count - 1);
    reveal(item);
    setActive({ item });
  };
  const actions: Record<string, () => unknown> = {
    ArrowLeft: () => moveTo((centre ?? count) - 1),
    ArrowRight: () => moveTo((centre ?? -1) + 1),
    Home: () => moveTo(0),
    End: () => moveTo(count - 1),
    Enter: () => active && props.choose(active.item),
    "+": () => zoom(ZOOM, pivot),
    "=": () => zoom(ZOOM, pivot),
    "-": () => zoom(1 / ZOOM, pivot),
    "0": () => show(0, length),
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const action = actions[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  };
  const pointOf = (event: MouseEvent) => {
    const { left, top } = (event.currentTarget as HTMLElement).getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  };
  const onWheel = (event: WheelEvent) => {
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    const factor = Math.exp(-Math.max(-50, Math.min(event.deltaY, 50)) / 100);
    if (zooms) zoom(factor, span.start + (pointOf(event).x - LEFT) * perPixel);
    else show(span.start + event.deltaX * perPixel);
  };
  const onPointerMove = (event: PointerEvent) => {
    const held = event.buttons === 1 ? drag.current : null;
    if (held && (held.moved ||= Math.abs(event.clientX - held.x) > DRAG_PIXELS)) {
      show(held.span.start - (event.clientX - held.x) * perPixel);
      return setActive(null);
    }
    const item = itemAt(event);
    setActive(item === null ? null : { item, ...pointOf(event) });
  };

  return (
    <div class="chart">
      <div
        class="plot"
        ref={plot}
        role="application"
        aria-label={`${label}. Arrow keys move, Enter selects, plus and minus zoom.`}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onWheel={onWheel}
        onPointerDown={(event) => (drag.current = { x: event.clientX, span, moved: false })}
        onPointerMove={onPointerMove}
        onPointerLeave={() => setActive(null)}
        onBlur={() => setActive(null)}
        onClick={(event) => drag.current?.moved || props.choose(itemAt(event))}
      >
        {right > LEFT && (
          <svg width={width} height={height} class={lit === undefined ? "" : "has-selection"}>
            {props.draw({ width, height, right, span, x, active: active?.item ?? null })}
          </svg>
        )}
        <div aria-live="polite">
          {active && (
            <div class="chart-tip" style={tipPlace(active.x ?? x(pivot), active.y ?? 48, width, height)}>
              {props.describe(active.item)}
            </div>
          )}
        </div>
      </div>
      <div class="chart-foot">
        {props.children}
        <IconButton
          icon="minus"
          label="Zoom out"
          inactive={shown >= length}
          onClick={() => zoom(1 / ZOOM, pivot)}
        />
        <IconButton
          icon="plus"
          label="Zoom in"
          inactive={shown <= shortest}
          onClick={() => zoom(ZOOM, pivot)}
        />
        <IconButton icon="fit" label="Fit" inactive={shown >= length} onClick={() => show(0, length)} />
      </div>
    </div>
  );
}

function itemAt({ target }: Event): number | null {
  const item = (target as Element).closest("[data-item]")?.getAttribute("data-item");
  return item ? Number(item) : null;
}

/** Beside the point, on the side with more room. */
function tipPlace(x: number, y: number, width: number, height: number) {
  const across = x < width / 2 ? { left: `${x + 14}px` } : { right: `${width - x + 14}px` };
  return { ...across, ...(y < height / 2 ? { top: `${y + 10}px` } : { bottom: `${height - y + 10}px` }) };
}

function useSize(element: { current: HTMLElement | null }) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      if (entry) setSize({ width: entry.contentRect.width, height: entry.contentRect.height });
    });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return size;
}

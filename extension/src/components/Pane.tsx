// One frame of the graph view: a drawing, with its hover and its keyboard cursor.

import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Camera } from "../camera";
import { overlap, type Point } from "../layout/geometry";
import { DIRECTIONS, neighbour } from "../layout/neighbours";
import { counterparts, face, type Placed, type Scene } from "../layout/scene";
import type { Node } from "../protocol";
import { type Actions, Drawing } from "./Drawing";
import { Hint } from "./Hint";

interface Props {
  name: "before" | "after";
  scene: Scene;
  /** Where the scene is put, so that it lines up with the other pane's. */
  origin: Point;
  camera: Camera;
  selection: number | null;
  actions: Actions;
}

const HOVER_DELAY_MS = 350;
const PAN_PIXELS = 80;

export function Pane({ name, scene, origin, camera, selection, actions }: Props) {
  const frame = useRef<SVGSVGElement>(null);
  const [hovered, hover] = useHover(scene);
  const [visited, visit] = useState<Node>();
  // The cursor passes to whatever takes the place of its node.
  const cursor = visited && counterparts(scene)(visited)[0];
  const areaOf = (placed: Placed) => {
    const { x, y, width, height } = face(placed);
    return { x: x + origin.x, y: y + origin.y, width, height };
  };
  const goTo = (placed?: Placed) => {
    if (!placed) return;
    camera.reveal(areaOf(placed));
    visit(placed.node);
  };

  const keys = (shift: boolean): Record<string, (() => void) | undefined> => {
    const arrows = (act: (direction: [number, number]) => void) =>
      Object.fromEntries(Object.entries(DIRECTIONS).map(([key, direction]) => [key, () => act(direction)]));
    const always = {
      "+": () => camera.zoomBy(1.25),
      "=": () => camera.zoomBy(1.25),
      "-": () => camera.zoomBy(0.8),
      "0": () => camera.fit(scene),
    };
    if (shift) return { ...always, ...arrows(([x, y]) => camera.panBy(-x * PAN_PIXELS, -y * PAN_PIXELS)) };
    if (!cursor) {
      const seen = scene.nodes.filter((placed) => overlap(camera.view, areaOf(placed)));
      const start =
        seen.find(({ node }) => node.lit) ?? seen.find(({ node }) => !node.body) ?? scene.nodes[0];
      return { ...always, Enter: () => goTo(start) };
    }
    const { node } = cursor;
    return {
      ...always,
      ...arrows((direction) => goTo(neighbour(scene, cursor, direction))),
      Home: () => goTo(scene.nodes[0]),
      End: () => goTo(scene.nodes.at(-1)),
      PageUp: () => goTo(scene.nodes[scene.nodes.indexOf(cursor) - 1]),
      PageDown: () => goTo(scene.nodes[scene.nodes.indexOf(cursor) + 1]),
      Enter: () => (node.kind === "group" ? actions.toggle(node) : actions.select(node.op)),
      " ": () => node.contents && actions.toggle(node),
      x: () => node.repeats > 1 && actions.unstack?.(node),
      Escape: () => visit(undefined),
    };
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const act = keys(event.shiftKey)[event.key];
    if (!act || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    act();
  };

  const onPage = (placed: Placed) => {
    const { x, y, height } = areaOf(placed);
    const [top, bottom] = [camera.onScreen({ x, y }), camera.onScreen({ x, y: y + height })];
    const corner = frame.current?.getBoundingClientRect() ?? { x: 0, y: 0 };
    return new DOMRect(corner.x + top.x, corner.y + top.y, 0, bottom.y - top.y);
  };
  const hinted = hovered ?? cursor;
  // A hover or a move of the cursor must not draw every node again.
  const drawing = useMemo(
    () => <Drawing {...{ scene, name, selection, actions }} />,
    [scene, name, selection, actions],
  );
  return (
    <div class={`pane ${name}`}>
      <svg
        class="graph"
        ref={frame}
        role="tree"
        tabindex={0}
        aria-label={name === "before" ? "Graph before the step" : "Graph"}
        aria-description="Press Enter, then the arrow keys, to move among the nodes. Escape leaves them."
        aria-multiselectable
        aria-activedescendant={cursor && `${name}-${cursor.node.id}`}
        onClick={() => actions.select(null)}
        onKeyDown={onKeyDown}
        onBlur={() => visit(undefined)}
        onPointerMove={hover}
        onPointerLeave={() => hover()}
        onPointerDown={() => (hover(), visit(undefined))}
        onWheel={() => hover()}
      >
        <g>
          <g class="drawing" transform={`translate(${origin.x} ${origin.y})`}>
            {drawing}
            {cursor && <Cursor placed={cursor} />}
          </g>
        </g>
      </svg>
      {hinted && <Hint key={hinted.node.id} node={hinted.node} area={() => onPage(hinted)} />}
      <div class="keys">
        {cursor ? "Arrows move · Enter selects · Space folds · Esc leaves" : "Enter moves among the nodes"}
      </div>
    </div>
  );
}

function Cursor({ placed: { x, y, width, height } }: { placed: Placed }) {
  return <rect class="cursor" x={x - 4} y={y - 4} width={width + 8} height={height + 8} rx={10} />;
}

/** The node on which the pointer has come to rest. Of an open box only the title counts. */
function useHover(scene: Scene): [Placed | undefined, (event?: PointerEvent) => void] {
  const [pointed, point] = useState<Placed>();
  const [rested, rest] = useState<Placed>();
  useEffect(() => {
    const timer = setTimeout(() => rest(pointed), HOVER_DELAY_MS);
    return () => clearTimeout(timer);
  }, [pointed]);
  const hover = (event?: PointerEvent) => {
    const target = event && !event.buttons ? (event.target as Element) : undefined;
    const placed = scene.byId.get(target?.closest<SVGElement>(".node")?.dataset.node ?? "");
    point(placed?.node.body && target?.matches("rect") ? undefined : placed);
  };
  const isCurrent = rested && rested === pointed && scene.byId.get(rested.node.id) === rested;
  return [isCurrent ? rested : undefined, hover];
}

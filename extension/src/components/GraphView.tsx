// The graph of one step, with its camera and its legend.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Camera } from "../camera";
import { useFocus, useLoaded } from "../hooks";
import { boxesAround, everyNode, layOut, type Scene } from "../layout/scene";
import type { Point } from "../layout/arrange";
import type { Folds, Node } from "../protocol";
import { Drawing } from "./Drawing";
import type { ViewProps } from "./Explorer";
import { IconButton, Notice } from "./parts";
import { Search } from "./Search";

const STACKED = "Graphviz could not lay all of this out in time, so some ops are simply stacked.";
const PAN_KEYS: Record<string, [number, number]> = {
  ArrowUp: [0, 80],
  ArrowDown: [0, -80],
  ArrowLeft: [80, 0],
  ArrowRight: [-80, 0],
};

export function GraphView(props: ViewProps) {
  const { ask, traits, update, stepper, live } = props;
  const [{ selection }, { moment }] = [traits, stepper];
  const [only, setOnly] = useState<number>();
  const [{ folds, toggled }, setFolding] = useState<{ folds: Folds; toggled?: string }>({ folds: {} });
  const when = JSON.stringify({ moment, only });
  const { select, focus } = useFocus(selection, when, update);
  const query = { ...moment, folds, selection, focus, only };
  const { value, fresh, trouble } = useLoaded(JSON.stringify(query), async () => {
    const graph = await ask("graph", query);
    const scene = await layOut(graph);
    return { when, focus, scene, remark: scene.stacked ? STACKED : graph.remark };
  });
  const scene = value?.scene;

  const frame = useRef<SVGSVGElement>(null);
  const drawing = useRef<SVGGElement>(null);
  const trail = useRef<HTMLElement>(null);
  const shown = useRef<typeof value>(undefined);
  const [camera, setCamera] = useState<Camera>();
  useEffect(() => {
    // A notebook may build a widget off screen, where there is no size to fit a graph to.
    const [svg, group] = [frame.current, drawing.current];
    if (!svg || !group) return;
    const observer = new ResizeObserver(() => {
      if (svg.clientWidth === 0) return;
      observer.disconnect();
      // Written straight to the page: drawing the graph again for each frame of a drag would be slow.
      const showTrail = (centre: Point) => {
        const boxes = shown.current ? boxesAround(shown.current.scene, centre) : [];
        trail.current?.replaceChildren(
          boxes
            .map(shortName)
            .filter((name) => name !== "builtin.module")
            .join(" › "),
        );
      };
      setCamera(new Camera(svg, group, showTrail));
    });
    observer.observe(svg);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    if (!camera || !value || shown.current === value) return;
    const place = (within: Scene) => [...everyNode(within)].find(({ node }) => node.id === toggled);
    const last = shown.current;
    shown.current = value;
    if (last?.when !== value.when || last.focus !== value.focus) return camera.open(value.scene);
    const [before, after] = [place(last.scene), place(value.scene)];
    if (before && after) camera.follow(before, after);
  }, [camera, value, toggled]);

  const toggle = ({ id, body }: Node) => setFolding({ folds: { ...folds, [id]: !body }, toggled: id });
  const onKeyDown = (event: KeyboardEvent) => {
    const pan = PAN_KEYS[event.key];
    if (!pan || !event.shiftKey) return;
    event.preventDefault();
    camera?.panBy(...pan);
  };

  return (
    <div class="view" aria-busy={!fresh || !camera}>
      <svg
        class="graph"
        ref={frame}
        tabindex={0}
        aria-label="Graph"
        onClick={() => select(null)}
        onKeyDown={onKeyDown}
      >
        <marker
          id="arrow"
          viewBox="0 0 6 6"
          refX="0.5"
          refY="3"
          markerWidth="6"
          markerHeight="6"
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0 .3 6 3 0 5.7z" />
        </marker>
        <g ref={drawing}>{scene && <Drawing scene={scene} {...{ selection, select, toggle }} />}</g>
      </svg>
      <div class="trail">
        <bdi dir="ltr" ref={trail} />
      </div>
      <div class="footer">
        {scene && <Legend scene={scene} />}
        {only !== undefined ? (
          <button class="link" onClick={() => setOnly(undefined)}>
            Show all
          </button>
        ) : (
          live &&
          selection !== null && (
            <button
              class="link"
              title="Show only what feeds or uses the selection"
              onClick={() => setOnly(selection)}
            >
              Only related
            </button>
          )
        )}
        <Search {...props} />
        <IconButton icon="minus" label="Zoom out (Ctrl+wheel)" onClick={() => camera?.zoomBy(0.8)} />
        <IconButton icon="plus" label="Zoom in (Ctrl+wheel)" onClick={() => camera?.zoomBy(1.25)} />
        <IconButton icon="fit" label="Fit the whole graph" onClick={() => scene && camera?.fit(scene)} />
      </div>
      <Notice text={trouble ?? value?.remark ?? null} />
    </div>
  );
}

/** A symbol or a group goes by its title, and any other op by its name. */
function shortName({ kind, title, caption }: Node): string | undefined {
  const [text = "", style] = title[0] ?? [];
  return kind === "group" || style === "irx-symbol" ? text : caption.split(" ")[0];
}

/** Explains the colours that are on screen, and no others. */
function Legend({ scene }: { scene: Scene }) {
  const nodes = [...everyNode(scene)].map(({ node }) => node);
  const families = new Set(
    nodes.flatMap(({ family, mark }) => (family && mark !== "removed" ? [family] : [])),
  );
  const marks = (["added", "changed", "removed"] as const).filter((mark) =>
    nodes.some((node) => node.mark === mark),
  );
  return (
    <div class="legend">
      {[...families].sort().map((family) => (
        <span key={family} data-family={family}>
          {family}
        </span>
      ))}
      {marks.map((mark) => (
        <span key={mark} class={mark}>
          {mark}
        </span>
      ))}
    </div>
  );
}

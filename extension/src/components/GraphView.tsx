// The graph of one step: what to ask for, and the controls under the picture.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Camera } from "../camera";
import { save } from "../download";
import { standaloneSvg } from "../exportSvg";
import { useFocus, useLoaded } from "../hooks";
import { overlap, type Rectangle } from "../layout/geometry";
import { Pictures } from "../layout/pictures";
import type { Scene } from "../layout/scene";
import type { Folds, Node } from "../protocol";
import type { Actions } from "./Drawing";
import type { ViewProps } from "./Explorer";
import { Legend } from "./Legend";
import { IconButton, Notice } from "./parts";
import { Search } from "./Search";
import { Stage } from "./Stage";
import { LabelsContext, NO_LABELS } from "./values/state";
import { useStepValues, ValuesBar } from "./values/ValuesBar";

const ROUGH = "Graphviz could not lay all of this out in time, so more edges may cross than need to.";

export function GraphView(props: ViewProps) {
  const { ask, traits, update, stepper, live, values, line } = props;
  const [{ selection, runs }, { moment }] = [traits, stepper];
  const [only, setOnly] = useState<number>();
  const [wantsBoth, setWantsBoth] = useState(false);
  const [heat, setHeat] = useState(false);
  const [{ folds, toggled }, setFolding] = useState<{ folds: Folds; toggled?: string }>({ folds: {} });
  const [pictures] = useState(() => new Pictures());
  const canCompare = live && moment.step > 0;
  const both = wantsBoth && canCompare;

  const when = JSON.stringify({ moment, only });
  const { select, focus: chosen } = useFocus(selection, when, update);
  // A line's ops may be all over the model, so their boxes are lit as they are.
  const focus = line === undefined ? chosen : null;
  const query = { ...moment, folds, selection, focus, line, only, heat: heat || undefined };
  const { value, fresh, trouble } = useLoaded(JSON.stringify([query, both, heat && runs]), async () => {
    const [graph, earlier] = await Promise.all([
      ask("graph", both ? { ...query, side: "after" } : query),
      both ? ask("graph", { ...query, side: "before" }) : undefined,
    ]);
    const picture = await pictures.next(when, graph, earlier);
    const isRough = [...picture.scene.arrangements.values()].some(({ isRough }) => isRough);
    const subject = JSON.stringify([when, focus, heat]);
    return { ...picture, subject, toggled, heat, moment, remark: isRough ? ROUGH : graph.remark };
  });
  const run = useStepValues(props, value?.scene, value?.moment);

  const view = useRef<HTMLDivElement>(null);
  const trail = useRef<HTMLElement>(null);
  const latest = useRef({ select, scene: value?.scene });
  // Written straight to the page: rendering for each frame of a drag would be slow.
  const [camera] = useState(
    () => new Camera((seen) => trail.current?.replaceChildren(trailOf(latest.current.scene, seen))),
  );
  useLayoutEffect(() => {
    latest.current = { select, scene: value?.scene };
    trail.current?.replaceChildren(trailOf(value?.scene, camera.view));
  });
  const actions = useMemo((): Actions => {
    const set = (id: string, more: (folds: Folds) => Folds) =>
      setFolding(({ folds }) => ({ folds: { ...folds, ...more(folds) }, toggled: id }));
    const unstack = ({ id }: Node) =>
      set(id, (folds) => ({ [id]: true, [`each:${id}`]: !folds[`each:${id}`] }));
    return {
      select: (op) => latest.current.select(op),
      toggle: ({ id, body }) => set(id, () => ({ [id]: !body })),
      unstack: live ? unstack : undefined,
    };
  }, [live]);

  return (
    <div class={`view ${value?.heat ? "heated" : ""}`} ref={view} aria-busy={!fresh}>
      <LabelsContext value={run.current?.labels ?? NO_LABELS}>
        <Stage showing={value} {...{ camera, selection, actions }} />
      </LabelsContext>
      {values.isOn && <ValuesBar {...props} run={run} />}
      <div class="trail">
        <bdi dir="ltr" ref={trail} />
      </div>
      <div class="footer">
        <Legend scenes={[value?.before ?? [], value?.scene ?? []].flat()} heat={Boolean(value?.heat)} />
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
        {live && !props.outline.skipped && (
          <Switch
            text="Values"
            title="Run this step, and show what each op computes"
            on={values.isOn}
            set={values.setOn}
          />
        )}
        {live && Boolean(runs) && (
          <Switch text="Heat" title="Colour each op by its time in the last run" on={heat} set={setHeat} />
        )}
        {canCompare && (
          <Switch
            text="Side by side"
            title="Show the graph before the step too"
            on={both}
            set={setWantsBoth}
          />
        )}
        <Search {...props} />
        <IconButton icon="minus" label="Zoom out (Ctrl+wheel)" onClick={() => camera.zoomBy(0.8)} />
        <IconButton icon="plus" label="Zoom in (Ctrl+wheel)" onClick={() => camera.zoomBy(1.25)} />
        <IconButton icon="fit" label="Fit the whole graph" onClick={() => value && camera.fit(value.scene)} />
        <button
          class="option"
          title="Save the picture as SVG"
          onClick={() => saveSvg(view.current, moment.step)}
        >
          SVG
        </button>
      </div>
      <Notice text={trouble ?? value?.remark ?? null} />
    </div>
  );
}

function Switch({
  text,
  title,
  on,
  set,
}: {
  text: string;
  title: string;
  on: boolean;
  set: (on: boolean) => void;
}) {
  return (
    <button class="option" title={title} aria-pressed={on} onClick={() => set(!on)}>
      {text}
    </button>
  );
}

function saveSvg(view: HTMLElement | null, step: number): void {
  const drawings = [...(view?.querySelectorAll<SVGGElement>(".drawing") ?? [])];
  const stage = view?.querySelector(".stage");
  if (!stage || drawings.length === 0) return;
  save(`step-${step}.svg`, "image/svg+xml", standaloneSvg(drawings, getComputedStyle(stage).backgroundColor));
}

/** The boxes around the middle of the view whose titles are out of sight. */
function trailOf(scene: Scene | undefined, view: Rectangle): string {
  const middle = { x: view.x + view.width / 2, y: view.y + view.height / 2, width: 0, height: 0 };
  const boxes = scene?.nodes.filter((box) => box.node.body && box.y < view.y && overlap(box, middle)) ?? [];
  const names = boxes.map(({ node }) => shortName(node));
  return names.filter((name) => name !== "builtin.module").join(" › ");
}

/** A symbol or a group goes by its title, and any other op by its name. */
function shortName({ kind, title, caption, repeats }: Node): string {
  const [text = "", style] = title[0] ?? [];
  const name = kind === "group" || style === "irx-symbol" ? text : (caption.split(" ")[0] ?? "");
  return repeats > 1 ? `${name} ×${repeats}` : name;
}

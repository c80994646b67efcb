// The whole explorer: a phase strip, one sentence, one view, and an inspector beside it.

import { useState } from "preact/hooks";
import { useAnswer, useLoaded } from "../hooks";
import type { Ask, Outline, Provenance, Tab, Traits } from "../protocol";
import { GraphView } from "./GraphView";
import { Inspector } from "./Inspector";
import { CodeView, DiffView, SourceView } from "./Listing";
import { Headline, PhaseStrip } from "./Navigation";
import { IconButton, Notice, Tabs } from "./parts";

export interface Props {
  ask: Ask;
  traits: Traits;
  update: (changes: Partial<Traits>) => void;
  notice: string | null;
}

/** What each view of a step is given. */
export interface ViewProps extends Props {
  /** What stands for the selection in this step. */
  provenance: Provenance | null;
}

const TABS: [Tab, string][] = [
  ["graph", "Graph"],
  ["text", "Text"],
  ["source", "Source"],
  ["llvm", "LLVM IR"],
  ["assembly", "Assembly"],
];

export function Explorer(props: Props) {
  const { value: outline, trouble } = useAnswer(props.ask, "outline", {});
  if (outline) return <Workspace {...props} outline={outline} />;
  return (
    <div class="explorer">
      <Notice text={trouble} />
    </div>
  );
}

function Workspace({ outline, ...props }: Props & { outline: Outline }) {
  const { ask, traits, update } = props;
  const [inspecting, setInspecting] = useState(true);
  const details = useAnswer(ask, "step_details", { step: traits.step });
  const { step, selection } = traits;
  const followed = useLoaded(JSON.stringify({ step, selection }), async () =>
    selection === null ? null : ask("provenance", { step, selection }),
  );
  const view = { ...props, provenance: followed.value ?? null };

  // Stepping stops at the input and at each pass that changed something.
  const stops = outline.steps.flatMap(({ changed }, index) => (changed || index === 0 ? [index] : []));
  const previous = stops.filter((index) => index < traits.step).at(-1);
  const next = stops.find((index) => index > traits.step);
  const go = (step?: number) => step !== undefined && update({ step });

  const actions: Record<string, () => unknown> = {
    ArrowLeft: () => go(previous),
    ArrowRight: () => go(next),
    Home: () => go(0),
    End: () => go(stops.at(-1)),
    Escape: () => update({ selection: null }),
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const action = actions[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (event.target instanceof HTMLSelectElement) return;
    event.preventDefault();
    event.stopPropagation();
    // The step may take the focused element away with it.
    (event.currentTarget as HTMLElement).focus({ preventScroll: true });
    action();
  };

  return (
    <div class="explorer" role="group" aria-label="IR explorer" tabIndex={0} onKeyDown={onKeyDown}>
      <PhaseStrip outline={outline} stops={stops} step={traits.step} go={go} />
      <Headline step={outline.steps[traits.step]} details={details} {...{ previous, next, go }} />
      {outline.error && <pre class="failure">{outline.error}</pre>}
      <div class="body" aria-busy={!followed.fresh}>
        <div class="main">
          <div class="bar">
            <Tabs titles={TABS} current={traits.tab} choose={(tab) => update({ tab })} />
            <IconButton
              icon="panel"
              label="Show or hide the inspector"
              onClick={() => setInspecting(!inspecting)}
            />
          </div>
          {traits.tab === "graph" ? (
            <GraphView {...view} />
          ) : traits.tab === "text" ? (
            <DiffView {...view} />
          ) : traits.tab === "source" ? (
            <SourceView {...view} />
          ) : (
            <CodeView ask={ask} language={traits.tab} />
          )}
        </div>
        {inspecting && <Inspector {...view} outline={outline} details={details.value} />}
        <Notice text={props.notice} />
      </div>
    </div>
  );
}

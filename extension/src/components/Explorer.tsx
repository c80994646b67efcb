// The whole explorer: a phase strip, one sentence, one view, and an inspector beside it.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAnswer, useLoaded } from "../hooks";
import type { Ask, Outline, Provenance, Tab, Traits } from "../protocol";
import { type Stepper, usePlay, useStepper } from "../stepping";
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
  /** Whether a kernel answers. A saved page has whole passes only: no single rewrites, no comparisons. */
  live: boolean;
}

/** What each view of a step is given. */
export interface ViewProps extends Props {
  stepper: Stepper;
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
  const { ask, traits, update, live } = props;
  const [inspecting, setInspecting] = useState(true);
  const stepper = useStepper(outline, traits.step, live, (step) => update({ step }));
  const { moment, moves } = stepper;
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!live) frame.current?.focus();
  }, [live]);
  usePlay(stepper, () => Boolean(frame.current?.querySelector("[aria-busy=true]")));

  const details = useAnswer(ask, "step_details", moment);
  const { selection } = traits;
  const followed = useLoaded(JSON.stringify({ moment, selection }), async () =>
    selection === null ? null : ask("provenance", { ...moment, selection }),
  );
  const view = { ...props, stepper, provenance: followed.value ?? null };

  const actions: Record<string, () => unknown> = {
    ArrowLeft: () => moves.previous?.(),
    ArrowRight: () => moves.next?.(),
    ArrowDown: () => stepper.enter(moment.rewrite ?? 0),
    ArrowUp: () => stepper.enter(),
    Home: () => moves.first?.(),
    End: () => moves.last?.(),
    p: () => stepper.setPlaying(!stepper.playing),
    "/": () => frame.current?.querySelector<HTMLElement>(".search input")?.focus(),
    Escape: () => update({ selection: null }),
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const action = actions[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey || (event.shiftKey && event.key !== "/"))
      return;
    if (event.target instanceof HTMLSelectElement) return;
    event.preventDefault();
    event.stopPropagation();
    // The step may take the focused element away with it.
    (event.currentTarget as HTMLElement).focus({ preventScroll: true });
    action();
  };
  // A button may vanish when it is pressed, and the keys would then go to the notebook.
  const keepFocus = ({ target }: MouseEvent) => {
    if (target instanceof Element && target.closest(".depth button, .footer .link, .history button")) {
      frame.current?.focus({ preventScroll: true });
    }
  };

  return (
    <div
      class="explorer"
      onClick={keepFocus}
      ref={frame}
      role="group"
      aria-label="IR explorer"
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <PhaseStrip outline={outline} stepper={stepper} />
      <Headline {...{ outline, details, stepper }} />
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
            <CodeView {...view} language={traits.tab} />
          )}
        </div>
        {inspecting && <Inspector {...view} outline={outline} details={details.value} />}
        <Notice text={props.notice} />
      </div>
    </div>
  );
}

// The whole explorer: a phase strip, one sentence and one view, with an inspector beside it on demand.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Answers } from "../answers";
import { useAnswer, useLoaded } from "../hooks";
import type { Ask, Outline, Provenance, Traits } from "../protocol";
import { type Stepper, usePlay, useStepper } from "../stepping";
import { DumpNote } from "./dumps/DumpNote";
import { BisectionBanner } from "./bisecting/Bisecting";
import { BranchBar } from "./editing/BranchBar";
import { TextView } from "./editing/TextView";
import { GraphView } from "./GraphView";
import { Inspector } from "./Inspector";
import { CodeView } from "./Listing";
import { MemoryView } from "./MemoryView";
import { Headline, PhaseStrip } from "./Navigation";
import { Notice } from "./parts";
import { Glossary, GlossaryContext, TermHint } from "./Prose";
import { ScheduleView } from "./ScheduleView";
import { type LinePicking, useLinePicking } from "./source/picking";
import { SourceView } from "./source/SourceView";
import { TimelineView } from "./TimelineView";
import { isLanguage, timelessSubject, toggleFullScreen, Toolbar } from "./Toolbar";
import { useValuesState, type ValuesState } from "./values/state";
import { PairingContext, usePairing } from "./why/pairing";

interface Shared {
  outline: Outline;
  traits: Traits;
  update: (changes: Partial<Traits>) => void;
  notice: string | null;
  /** Whether a kernel answers. A saved page has only what was worked out ahead: no comparisons, no picker. */
  live: boolean;
}

/** What each view of a step is given. */
export interface ViewProps extends Shared, LinePicking {
  ask: Ask;
  stepper: Stepper;
  /** What stands for the selection in this step. */
  provenance: Provenance | null;
  values: ValuesState;
}

const VIEWS = {
  graph: GraphView,
  text: TextView,
  source: SourceView,
  schedule: ScheduleView,
  memory: MemoryView,
  timeline: TimelineView,
};

export function Explorer({ answers, ...props }: Shared & { answers: Answers }) {
  const { outline, traits, update, live } = props;
  const [{ ask }, { selection, tab }] = [answers, traits];
  const stepper = useStepper(outline, traits, update);
  const { moment, upcoming, depth } = stepper;
  const glossary = useMemo(() => new Glossary(outline.glossary), [outline]);
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!live) frame.current?.focus();
  }, [live]);
  usePlay(stepper, () => Boolean(frame.current?.querySelector("[aria-busy=true]")));

  const details = useAnswer(ask, "step_details", moment);
  const pairing = usePairing({ ...props, ask, moment, live: live && !outline.skipped });
  const picking = useLinePicking(selection, pairing.update);
  const { line } = picking;
  const followed = useLoaded(JSON.stringify({ moment, selection, line }), async () =>
    selection === null ? null : ask("provenance", { ...moment, selection, line }),
  );
  // After the questions above, and the views' own.
  useLayoutEffect(() => {
    answers.expect(moment, upcoming);
    return () => answers.expect();
  });
  const values = useValuesState(traits.inputs);
  const view = { ...props, ...picking, ask, stepper, values, provenance: followed.value ?? null };
  const [inspecting, setInspecting] = useInspecting(
    selection,
    depth === "rewrites" || Boolean(details.value?.handles.length),
  );

  const actions = {
    ...steppingKeys(stepper),
    i: () => setInspecting(!inspecting),
    f: () => toggleFullScreen(frame.current),
    "/": () => frame.current?.querySelector<HTMLElement>(".search input")?.focus(),
    Escape: () => pairing.clear(),
  };
  const isAtFault =
    selection !== null &&
    [outline.opening, traits.bisection?.place].some((at) => at?.selection === selection);
  const View = isLanguage(tab) ? undefined : VIEWS[tab];
  return (
    <GlossaryContext value={glossary}>
      <div
        class={isAtFault ? "explorer at-fault" : "explorer"}
        ref={frame}
        role="group"
        aria-label="IR explorer"
        tabIndex={0}
        onClick={keepFocus}
        onClickCapture={pairing.noteClick}
        onKeyDown={(event) => act(event, actions)}
      >
        <BranchBar {...view} />
        <PhaseStrip {...{ outline, stepper, live }} />
        <Headline {...{ outline, details, stepper }} subject={timelessSubject(tab)} />
        {outline.skipped && <DumpNote skipped={outline.skipped} />}
        {outline.error && <Failure {...view} />}
        <BisectionBanner {...view} />
        <div class="body" aria-busy={!followed.fresh}>
          <PairingContext value={pairing}>
            <div class="main">
              <Toolbar {...view} {...{ frame, inspecting, setInspecting }} details={details.value} />
              {View ? <View {...view} /> : isLanguage(tab) && <CodeView {...view} language={tab} />}
            </div>
            {inspecting && <Inspector {...view} details={details.value} />}
          </PairingContext>
          <Notice text={props.notice} />
        </div>
        <TermHint frame={frame} />
      </div>
    </GlossaryContext>
  );
}

/** The inspector is open while there is a selection, a rewrite or a transform to explain, until the reader decides. */
function useInspecting(selection: number | null, isInsidePass: boolean) {
  const [chosen, choose] = useState<boolean>();
  const isWanted = selection !== null || isInsidePass;
  // Having closed it once, the reader still gets it for the next thing that needs it.
  useEffect(() => choose((now) => now || undefined), [isWanted]);
  return [chosen ?? isWanted, choose] as const;
}

function Failure({ outline: { error, opening }, traits, update }: ViewProps) {
  const isThere = traits.step === opening.step && traits.selection === opening.selection;
  return (
    <div class="failure" role="alert">
      <pre>{error}</pre>
      {!isThere && (
        <button class="link" onClick={() => update({ ...opening, rewrite: null })}>
          Show where
        </button>
      )}
    </div>
  );
}

type Actions = Record<string, (() => unknown) | undefined>;

function steppingKeys({ moves, depth, depths, visit, playing, setPlaying }: Stepper): Actions {
  return {
    ArrowLeft: () => moves.previous?.(),
    ArrowRight: () => moves.next?.(),
    ArrowDown: () => visit(depth === "milestones" ? depths.passes : depths.rewrites),
    ArrowUp: () => visit(depth === "rewrites" ? depths.passes : depths.milestones),
    Home: () => moves.first?.(),
    End: () => moves.last?.(),
    p: () => setPlaying(!playing),
  };
}

export function act(event: KeyboardEvent, actions: Actions): void {
  const action = actions[event.key];
  const isModified = event.altKey || event.ctrlKey || event.metaKey || (event.shiftKey && event.key !== "/");
  if (!action || isModified || event.target instanceof HTMLSelectElement) return;
  event.preventDefault();
  event.stopPropagation();
  // The step may take the focused element away with it. The controls at the top always stay.
  const stays = event.target instanceof Element && event.target.closest(".strip, .transport, .slider");
  if (!stays) (event.currentTarget as HTMLElement).focus({ preventScroll: true });
  action();
}

/** A button may vanish when it is pressed, and the keys would then go to the notebook. */
export function keepFocus({ target, currentTarget }: MouseEvent): void {
  if (target instanceof Element && (!target.isConnected || target.closest(".link, .history button"))) {
    (currentTarget as HTMLElement).focus({ preventScroll: true });
  }
}

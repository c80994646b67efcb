// Two compilations, stepped together. The frame is the explorer's: a strip, one sentence and one view.

import { useRef, useState } from "preact/hooks";
import { type Loaded, useAnswer, useLoaded } from "../../hooks";
import type { Ask, Comparison, StopOutline, Verdict } from "../../protocol";
import { act, keepFocus } from "../Explorer";
import { IconButton, Notice, SIGNS, Tabs } from "../parts";
import { FullScreen, toggleFullScreen } from "../Toolbar";
import { Figures } from "./Figures";
import { PairedGraphs } from "./PairedGraphs";
import { PairedText } from "./PairedText";

/** What each view of a stop is given. */
export interface PairProps {
  ask: Ask;
  stop: number;
  selection: number | null;
  select: (op: number | null) => void;
}

type View = "graph" | "text";

const VIEWS: [View, string][] = [
  ["graph", "Graph"],
  ["text", "Text"],
];

export function ComparisonView({ ask, notice }: { ask: Ask; notice: string | null }) {
  const [timings, setTimings] = useState(0);
  const { value: comparison, trouble } = useLoaded(`${timings}`, () => ask("comparison", {}));
  const [chosen, choose] = useState<number>();
  const [view, setView] = useState<View>("graph");
  const [selection, select] = useState<number | null>(null);
  const frame = useRef<HTMLDivElement>(null);
  const stop = chosen ?? comparison?.opening ?? 0;
  const last = (comparison?.stops.length ?? 1) - 1;
  const go = (to: number) => choose(Math.max(0, Math.min(last, to)));
  const actions = {
    ArrowLeft: () => go(stop - 1),
    ArrowRight: () => go(stop + 1),
    Home: () => go(0),
    End: () => go(last),
    f: () => toggleFullScreen(frame.current),
    Escape: () => select(null),
  };
  const Pair = view === "graph" ? PairedGraphs : PairedText;
  return (
    <div
      class="explorer comparing"
      ref={frame}
      role="group"
      aria-label="Comparison of two compilations"
      aria-busy={!comparison}
      tabIndex={0}
      onClick={keepFocus}
      onKeyDown={(event) => act(event, actions)}
    >
      {comparison && (
        <>
          <Strip {...{ comparison, stop, go }} />
          <Headline {...{ ask, comparison, stop, go }} />
          <div class="body">
            <div class="main">
              <div class="bar">
                <Tabs label="View" titles={VIEWS} current={view} choose={setView} />
                {document.fullscreenEnabled && <FullScreen frame={frame} />}
              </div>
              <Sides {...{ ask, comparison, stop }} />
              <Pair {...{ ask, stop, selection, select }} />
            </div>
          </div>
          <Figures {...{ ask, comparison }} onTimed={() => setTimings((count) => count + 1)} />
        </>
      )}
      <Notice text={notice ?? trouble} />
    </div>
  );
}

interface PlaceProps {
  comparison: Comparison;
  stop: number;
  go: (stop: number) => void;
}

/** A tick for each stop, by milestone. */
function Strip({ comparison: { stops, parting }, stop, go }: PlaceProps) {
  const phases: { name: string; members: number[] }[] = [];
  for (const [at, { milestone }] of stops.entries()) {
    if (phases.at(-1)?.name !== milestone) phases.push({ name: milestone, members: [] });
    phases.at(-1)?.members.push(at);
  }
  const stateOf = (at: number) =>
    at === stop ? "current" : at === parting ? "parting" : at < stop ? "past" : "";
  return (
    <div class="strip">
      <nav aria-label="Phases">
        {phases.map(({ name, members }) => (
          <div
            key={members[0]}
            class="phase"
            style={{ flexGrow: members.length }}
            aria-current={members.includes(stop)}
          >
            <button title={name} onClick={() => go(members[0] ?? 0)}>
              {name}
            </button>
            <div class="ticks" aria-hidden>
              {members.map((at) => (
                <span key={at} class={stateOf(at)} title={stops[at]?.name} onClick={() => go(at)} />
              ))}
            </div>
          </div>
        ))}
      </nav>
    </div>
  );
}

function Headline({ ask, comparison, stop, go }: PlaceProps & { ask: Ask }) {
  const { stops, parting, sentence } = comparison;
  const verdict = useAnswer(ask, "verdict", { stop });
  const { name, phase } = stops[stop] as StopOutline;
  return (
    <div class="headline">
      <div class="transport">
        <IconButton
          icon="previous"
          label="Previous pass (←)"
          inactive={stop === 0}
          onClick={() => go(stop - 1)}
        />
        <IconButton
          icon="next"
          label="Next pass (→)"
          inactive={stop === stops.length - 1}
          onClick={() => go(stop + 1)}
        />
      </div>
      <div class="sentence" aria-live="polite">
        <header>
          <h1 title={name}>{name}</h1>
          <span>{stop > 0 && phase}</span>
        </header>
        <p>
          {parting === null ? sentence : verdict.value?.sentence}{" "}
          {parting !== null && parting !== stop && (
            <button class="link" title={sentence} onClick={() => go(parting)}>
              Go to where they part
            </button>
          )}
        </p>
      </div>
      <div class="facts">
        <Counts verdict={verdict} />
        <div class="slider">
          <input
            type="range"
            aria-label="Position"
            max={stops.length - 1}
            value={stop}
            onInput={(event) => go(event.currentTarget.valueAsNumber)}
          />
          <output aria-hidden>
            {stop + 1} of {stops.length}
          </output>
        </div>
      </div>
    </div>
  );
}

const MEANINGS = {
  removed: "Ops only on the left",
  added: "Ops only on the right",
  changed: "Ops that differ",
};

function Counts({ verdict: { value, fresh } }: { verdict: Loaded<Verdict> }) {
  const marks = (["removed", "added", "changed"] as const).filter((mark) => value?.[mark]);
  return (
    <div class="counts" aria-busy={!fresh}>
      {marks.map((mark) => (
        <span key={mark} class={mark} title={MEANINGS[mark]}>
          {SIGNS[mark]}
          {value?.[mark].toLocaleString("en")}
        </span>
      ))}
    </div>
  );
}

function Sides({ ask, comparison: { labels, stops }, stop }: Omit<PlaceProps, "go"> & { ask: Ask }) {
  return (
    <div class="sides">
      {labels.map((label, side) => (
        <div key={side}>
          <b>{label}</b>
          <span>
            {stops[stop]?.ran[side] ? "step" : "still at step"} {stops[stop]?.steps[side]}
          </span>
          <button
            class="link"
            aria-label={`Explore ${label}`}
            onClick={() => void ask("open_side", { stop, side })}
          >
            Explore
          </button>
        </div>
      ))}
    </div>
  );
}

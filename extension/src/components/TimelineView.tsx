// One timed call: its commands over time, how fast each computed and moved data, and a table by kernel.

import { useState } from "preact/hooks";
import { save } from "../download";
import { useLoaded } from "../hooks";
import type { Timeline } from "../protocol/performance";
import { Figures, litCommands, Remarks } from "./charts/commands";
import { KernelTable } from "./charts/KernelTable";
import { duration } from "./charts/scales";
import { Tracks } from "./charts/Tracks";
import type { ViewProps } from "./Explorer";
import { Notice } from "./parts";

export function TimelineView(props: ViewProps) {
  const { ask, live, traits } = props;
  const [running, setRunning] = useState(false);
  const [failure, setFailure] = useState<string | null>(null);
  const key = String(traits.runs);
  const { value, fresh, trouble } = useLoaded(key, async () => ({
    key,
    timeline: await ask("timeline", {}),
  }));
  const timeline = value?.timeline;

  const report = (error: Error) => setFailure(error.message);
  const run = () => {
    if (running) return;
    setRunning(true);
    setFailure(null);
    void ask("run", {})
      .catch(report)
      .finally(() => setRunning(false));
  };
  const download = () =>
    ask("perfetto", {}).then((text) => text && save("profile.json", "application/json", text), report);
  const runButton = (label: string) =>
    live && (
      <button class={timeline ? "action" : "action primary"} aria-disabled={running} onClick={run}>
        {running ? "Running…" : label}
      </button>
    );

  return (
    <div class="view performance timeline" aria-busy={!fresh || running}>
      {timeline ? (
        <>
          <div class="chart-head">
            <Figures figures={figuresOf(timeline)} />
            {runButton("Run again")}
            <button
              class="action"
              title="Save a file that ui.perfetto.dev opens"
              onClick={() => void download()}
            >
              Export for Perfetto
            </button>
          </div>
          <Remarks remarks={timeline.remarks} />
          <Commands key={value.key} {...props} timeline={timeline} />
        </>
      ) : (
        value && (
          <div class="invitation">
            <b>Where does the time go?</b>
            <p>A run shows when each kernel worked, and how fast it computed and moved data.</p>
            {runButton("Run")}
            {live ? (
              <p>
                For arguments of your own, call <code>explorer.trace.profile(x, …)</code>.
              </p>
            ) : (
              <p>
                This page has no run. Call <code>trace.profile(x, …)</code> before <code>trace.save</code>.
              </p>
            )}
          </div>
        )
      )}
      <Notice text={failure ?? trouble} />
    </div>
  );
}

function Commands({ timeline, ...props }: ViewProps & { timeline: Timeline }) {
  if (timeline.events.length === 0) return <p class="invitation">This call gave its device no work.</p>;
  const lit = litCommands(timeline.commands, props);
  const select = (command: number | null) =>
    props.update({ selection: timeline.commands[command ?? -1]?.op ?? null });
  return (
    <>
      <Tracks {...{ timeline, lit, select }} />
      <KernelTable {...{ timeline, lit, select }} />
    </>
  );
}

function figuresOf(timeline: Timeline) {
  const count = timeline.kernels.reduce((sum, { runs }) => sum + runs, 0);
  return [
    {
      label: "One call",
      value: duration(timeline.seconds),
      hint: `Of @${timeline.function}, after warming up`,
    },
    {
      label: "In commands",
      value: duration(timeline.busy_seconds),
      hint: "The rest is the host's: allocating buffers and recording commands",
    },
    { label: "Commands", value: count.toLocaleString("en"), hint: "Dispatches of kernels, copies and fills" },
  ];
}

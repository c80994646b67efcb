// The side panel: the passes by phase, or more about the selected op or the current pass.

import { useEffect, useRef, useState } from "preact/hooks";
import { useAnswer } from "../hooks";
import type { Outline, Provenance, StepDetails } from "../protocol";
import type { Stepper } from "../stepping";
import { AboutMilestone, AboutPass, AboutRewrite } from "./AboutPass";
import type { ViewProps } from "./Explorer";
import { milliseconds, Prose, reveal, Snippet, Tabs } from "./parts";
import { AboutOrigin } from "./source/AboutOrigin";
import { AboutValues } from "./values/AboutValues";
import { Why } from "./why/Why";

type Page = "passes" | "details";

const PAGES: [Page, string][] = [
  ["details", "Details"],
  ["passes", "All passes"],
];

export function Inspector({ details, ...props }: ViewProps & { details?: StepDetails }) {
  const { outline, traits, provenance, stepper } = props;
  const { selection } = traits;
  const [page, setPage] = useState<Page>("details");
  useEffect(() => {
    if (selection !== null) setPage("details");
  }, [selection]);
  const isInside = stepper.moment.rewrite !== undefined;
  useEffect(() => {
    if (isInside) setPage("details");
  }, [isInside]);
  return (
    <aside class="inspector" aria-label="Inspector">
      <div class="bar">
        <Tabs label="Inspector" titles={PAGES} current={page} choose={setPage} />
      </div>
      {page === "passes" ? (
        <PassList {...props} />
      ) : (
        <div class="details">
          {isInside && details?.rewrite && <AboutRewrite rewrite={details.rewrite} />}
          <AboutValues {...props} />
          {provenance?.origin && <AboutOrigin {...props} origin={provenance.origin} />}
          {props.live && !outline.skipped && selection !== null && <Why {...props} selection={selection} />}
          {provenance && <AboutSelection {...props} provenance={provenance} />}
          {stepper.depth === "milestones" && stepper.milestone ? (
            <AboutMilestone {...{ outline, stepper }} milestone={stepper.milestone} />
          ) : (
            details && (
              <AboutPass
                {...{ details, stepper }}
                name={outline.steps[traits.step]?.name}
                select={(op) => props.update({ selection: op })}
              />
            )
          )}
        </div>
      )}
    </aside>
  );
}

function PassList({ outline, traits, stepper, live }: ViewProps) {
  const [showIdle, setShowIdle] = useState(false);
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => reveal(list.current, "[aria-current=true]"), [traits.step, showIdle]);

  const steps = outline.steps.map((step, index) => ({ ...step, index, idle: index > 0 && !step.changed }));
  const shown = steps.filter(({ idle, index }) => showIdle || !idle || index === traits.step);
  const idleCount = steps.filter(({ idle }) => idle).length;
  return (
    <>
      <div class="passes" ref={list}>
        {outline.phases
          .map((phase) => ({ ...phase, steps: shown.filter((step) => step.phase === phase.name) }))
          .filter(({ steps }) => steps.length > 0)
          .map(({ name, summary, steps }) => (
            <section key={name}>
              <h2 title={summary}>{name}</h2>
              {steps.map((step) => (
                <button
                  key={step.index}
                  class={step.idle ? "idle" : ""}
                  title={`${step.name}: ${step.summary}`}
                  aria-current={step.index === traits.step}
                  onClick={() => stepper.go(step.index)}
                >
                  <span class="index">{step.index}</span>
                  <span>{step.name}</span>
                  {step.seconds > 0 && <span class="time">{milliseconds(step.seconds)}</span>}
                </button>
              ))}
            </section>
          ))}
      </div>
      {live && traits.step > 0 && <Comparison outline={outline} stepper={stepper} />}
      {idleCount > 0 && (
        <label class="footer">
          <input type="checkbox" checked={showIdle} onChange={() => setShowIdle(!showIdle)} />
          Show {idleCount} that changed nothing
        </label>
      )}
    </>
  );
}

function Comparison({ outline, stepper }: { outline: Outline; stepper: Stepper }) {
  const { moment, stops, compare } = stepper;
  const choose = (value: string) => compare(value === "" ? null : Number(value));
  return (
    <label class="footer comparison">
      Compare with
      <select value={moment.since ?? ""} onChange={(event) => choose(event.currentTarget.value)}>
        <option value="">the step before</option>
        {stops
          .filter((index) => index < moment.step)
          .map((index) => (
            <option key={index} value={index}>
              {index} {outline.steps[index]?.name}
            </option>
          ))}
      </select>
    </label>
  );
}

function AboutSelection(props: ViewProps & { provenance: Provenance }) {
  const { outline, traits, stepper, provenance } = props;
  const { name, count, subject, history } = provenance;
  const current = history.filter(({ step }) => step <= traits.step).at(-1);
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => reveal(list.current, "[aria-current=true]"), [current?.step]);
  const standing = `${count.toLocaleString("en")} op${count === 1 ? " stands" : "s stand"}`;
  return (
    <>
      <section class="history">
        <h3>
          {history.length > 0 ? "History of" : "Following"} <code>{name}</code>
        </h3>
        <div ref={list}>
          {history.map((stage) => (
            <button key={stage.step} aria-current={stage === current} onClick={() => stepper.go(stage.step)}>
              <span title={stage.ops}>{stage.ops || "nothing is left"}</span>
              <span class="muted">{outline.steps[stage.step]?.name}</span>
            </button>
          ))}
        </div>
        {subject !== traits.selection && (
          <p class="muted">{count > 0 ? standing : "Nothing stands"} for it in this step.</p>
        )}
      </section>
      {subject !== null && <AboutOp {...props} op={subject} />}
    </>
  );
}

function AboutOp({ ask, stepper, provenance, op }: ViewProps & { op: number }) {
  const { value: details } = useAnswer(ask, "op_details", { ...stepper.moment, op });
  if (!details) return null;
  const both = details.before.length > 0 && details.after.length > 0;
  return (
    <section class="about-op">
      <h2>
        <Prose text={details.name} />{" "}
        {details.mark && <span class={`pill ${details.mark}`}>{details.mark}</span>}
      </h2>
      <p>
        <Prose text={details.description} />
      </p>
      {both && <h3>Before</h3>}
      <Snippet lines={details.before} />
      {both && <h3>After</h3>}
      <Snippet lines={details.after} />
      {details.replaces && <p>Takes over from {details.replaces}.</p>}
      {details.location && !provenance?.origin?.stack.length && <p class="muted">From {details.location}</p>}
    </section>
  );
}

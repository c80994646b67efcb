// The side panel: the passes by phase, or more about the selected op or the current pass.

import { useEffect, useRef, useState } from "preact/hooks";
import { useAnswer } from "../hooks";
import type { Outline, Provenance, StepDetails, Token } from "../protocol";
import type { ViewProps } from "./Explorer";
import { Prose, reveal, Tabs, Tokens } from "./parts";

type Page = "passes" | "details";

const PAGES: [Page, string][] = [
  ["passes", "Passes"],
  ["details", "Details"],
];

export function Inspector({
  outline,
  details,
  ...props
}: ViewProps & { outline: Outline; details?: StepDetails }) {
  const {
    traits: { selection },
    provenance,
  } = props;
  const [page, setPage] = useState<Page>("passes");
  useEffect(() => {
    if (selection !== null) setPage("details");
  }, [selection]);
  return (
    <aside class="inspector">
      <div class="bar">
        <Tabs titles={PAGES} current={page} choose={setPage} />
      </div>
      {page === "passes" ? (
        <PassList {...props} outline={outline} />
      ) : (
        <div class="details">
          {provenance && <AboutSelection {...props} {...{ outline, provenance }} />}
          {details && <AboutPass details={details} name={outline.steps[props.traits.step]?.name} />}
        </div>
      )}
    </aside>
  );
}

function PassList({ outline, traits, update }: ViewProps & { outline: Outline }) {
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
                  onClick={() => update({ step: step.index })}
                >
                  <span class="index">{step.index}</span>
                  <span>{step.name}</span>
                </button>
              ))}
            </section>
          ))}
      </div>
      {idleCount > 0 && (
        <label class="footer">
          <input type="checkbox" checked={showIdle} onChange={() => setShowIdle(!showIdle)} />
          Show {idleCount} that changed nothing
        </label>
      )}
    </>
  );
}

function AboutPass({ name, details }: { name?: string; details: StepDetails }) {
  return (
    <section class="about-pass">
      <h2>{name}</h2>
      {details.description.map(({ text, is_example }) =>
        is_example ? (
          <pre>{text}</pre>
        ) : (
          <p>
            <Prose text={text} />
          </p>
        ),
      )}
      {details.why && (
        <>
          <h3>Why it runs here</h3>
          <p class="why">
            <Prose text={details.why} />
          </p>
        </>
      )}
      {details.rules.length > 0 && <h3>Rewrites</h3>}
      {details.rules.map(({ name, explanation, count }) => (
        <p key={name}>
          <b>{name}</b> <span class="muted">×{count.toLocaleString("en")}</span>
          <br />
          <Prose text={explanation} />
        </p>
      ))}
      {details.seconds > 0 && <p class="muted">Took {(details.seconds * 1000).toFixed(1)} ms.</p>}
    </section>
  );
}

function AboutSelection({ outline, ...props }: ViewProps & { outline: Outline; provenance: Provenance }) {
  const { traits, update, provenance } = props;
  const { name, ops, subject, history } = provenance;
  const current = history.filter(({ step }) => step <= traits.step).at(-1);
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => reveal(list.current, "[aria-current=true]"), [current?.step]);
  const count = `${ops.length.toLocaleString("en")} op${ops.length === 1 ? " stands" : "s stand"}`;
  return (
    <>
      <section class="history">
        <h3>History of {name}</h3>
        <div ref={list}>
          {history.map((stage) => (
            <button
              key={stage.step}
              aria-current={stage === current}
              onClick={() => update({ step: stage.step })}
            >
              <span title={stage.ops}>{stage.ops || "nothing is left"}</span>
              <span class="muted">{outline.steps[stage.step]?.name}</span>
            </button>
          ))}
        </div>
        {subject !== traits.selection && (
          <p class="muted">{ops.length > 0 ? count : "Nothing stands"} for it in this step.</p>
        )}
      </section>
      {subject !== null && <AboutOp {...props} op={subject} />}
    </>
  );
}

function AboutOp({ ask, traits, op }: ViewProps & { op: number }) {
  const { value: details } = useAnswer(ask, "op_details", { step: traits.step, op });
  if (!details) return null;
  const both = details.before.length > 0 && details.after.length > 0;
  return (
    <section class="about-op">
      <h2>
        {details.name} {details.mark && <span class={`pill ${details.mark}`}>{details.mark}</span>}
      </h2>
      <p>
        <Prose text={details.description} />
      </p>
      {both && <h3>Before</h3>}
      <Snippet lines={details.before} />
      {both && <h3>After</h3>}
      <Snippet lines={details.after} />
      {details.replaces && <p>Takes over from {details.replaces}.</p>}
      {details.location && <p class="muted">From {details.location}</p>}
    </section>
  );
}

function Snippet({ lines }: { lines: Token[][] }) {
  if (lines.length === 0) return null;
  return (
    <pre class="wrapped">
      {lines.map((tokens) => (
        <div>
          <Tokens tokens={tokens} />
        </div>
      ))}
    </pre>
  );
}

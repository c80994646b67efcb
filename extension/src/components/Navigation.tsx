// Where the reader is in the pipeline: the phase strip, and the sentence under it.

import type { Loaded } from "../hooks";
import type { Outline, StepDetails, StepOutline } from "../protocol";
import { IconButton, Prose, SIGNS } from "./parts";

type Go = (step?: number) => void;

interface StripProps {
  outline: Outline;
  stops: number[];
  step: number;
  go: Go;
}

/** One segment a phase, with a tick for each pass in it that changed something. */
export function PhaseStrip({ outline, stops, step, go }: StripProps) {
  return (
    <nav class="strip" aria-label="Phases">
      {outline.phases.map(({ name, title, summary }) => {
        const ticks = stops.filter((index) => outline.steps[index]?.phase === name);
        const first = ticks[0] ?? outline.steps.findIndex(({ phase }) => phase === name);
        const current = outline.steps[step]?.phase === name;
        return (
          <div key={name} class="phase" style={{ flexGrow: ticks.length }} aria-current={current}>
            <button title={`${name}: ${summary}`} onClick={() => go(first)}>
              {title}
            </button>
            <div class="ticks">
              {ticks.map((index) => (
                <span
                  key={index}
                  class={index === step ? "current" : index < step ? "past" : ""}
                  title={outline.steps[index]?.name}
                  onClick={() => go(index)}
                />
              ))}
            </div>
          </div>
        );
      })}
    </nav>
  );
}

interface HeadlineProps {
  step: StepOutline | undefined;
  details: Loaded<StepDetails>;
  previous: number | undefined;
  next: number | undefined;
  go: Go;
}

export function Headline({ step, details: { value: details, fresh }, previous, next, go }: HeadlineProps) {
  const marks = (["added", "removed", "changed"] as const).filter((mark) => details?.[mark]);
  return (
    <div class="headline">
      <IconButton
        icon="previous"
        label="Previous pass (←)"
        inactive={previous === undefined}
        onClick={() => go(previous)}
      />
      <IconButton icon="next" label="Next pass (→)" inactive={next === undefined} onClick={() => go(next)} />
      <div class="sentence" aria-live="polite">
        <h1>{step?.name}</h1>
        <p title={step?.summary}>
          <Prose text={step?.summary ?? ""} />
        </p>
      </div>
      {details && (
        <div class="counts" aria-busy={!fresh}>
          {marks.map((mark) => (
            <span key={mark} class={mark} title={`Ops ${mark} by this pass`}>
              {SIGNS[mark]}
              {details[mark].toLocaleString("en")}
            </span>
          ))}
          <span class="total">{details.operations.toLocaleString("en")} ops</span>
        </div>
      )}
    </div>
  );
}

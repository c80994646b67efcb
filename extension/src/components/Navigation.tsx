// Where the reader is in the pipeline: the phase strip, and the sentence under it.

import type { Loaded } from "../hooks";
import type { Outline, StepDetails } from "../protocol";
import type { Stepper } from "../stepping";
import { IconButton, Prose, SIGNS } from "./parts";

interface Props {
  outline: Outline;
  stepper: Stepper;
}

/** One segment a phase, with a tick for each pass in it that changed something. */
export function PhaseStrip({ outline, stepper: { moment, stops, go } }: Props) {
  const { step, since = step } = moment;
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
                  class={
                    index === step || (since < index && index < step) ? "current" : index < step ? "past" : ""
                  }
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

export function Headline({ outline, stepper, ...props }: Props & { details: Loaded<StepDetails> }) {
  const { value: details, fresh } = props.details;
  const { moment, moves, playing } = stepper;
  const step = outline.steps[moment.step];
  const marks = (["added", "removed", "changed"] as const).filter((mark) => details?.[mark]);
  const rewrite = moment.rewrite === undefined ? undefined : details?.rewrite;
  const unit = moment.rewrite === undefined ? "pass" : "rewrite";
  const summary =
    moment.since === undefined
      ? (rewrite?.description[0]?.text ?? step?.summary ?? "")
      : `All that changed since step ${moment.since}, ${outline.steps[moment.since]?.name}.`;
  return (
    <div class="headline">
      <IconButton
        icon="previous"
        label={`Previous ${unit} (←)`}
        inactive={!moves.previous}
        onClick={() => moves.previous?.()}
      />
      <IconButton
        icon="next"
        label={`Next ${unit} (→)`}
        inactive={!moves.next}
        onClick={() => moves.next?.()}
      />
      <IconButton
        icon={playing ? "pause" : "play"}
        label={playing ? "Pause (P)" : "Play (P)"}
        inactive={!moves.next}
        onClick={() => stepper.setPlaying(!playing)}
      />
      <div class="sentence" aria-live="polite">
        <h1>
          {step?.name}
          {rewrite && ` › ${rewrite.rule}`}
        </h1>
        <p title={summary}>
          <Prose text={summary} />
        </p>
      </div>
      <div class="facts">
        {details && (
          <div class="counts" aria-busy={!fresh}>
            {marks.map((mark) => (
              <span key={mark} class={mark} title={`Ops ${mark} here`}>
                {SIGNS[mark]}
                {details[mark].toLocaleString("en")}
              </span>
            ))}
            <span class="total">{details.operations.toLocaleString("en")} ops</span>
          </div>
        )}
        <Depth stepper={stepper} />
      </div>
    </div>
  );
}

/** The way into a pass's rewrites, along them, and out again; or the way out of a comparison. */
function Depth({ stepper: { moment, enter, compare, count } }: { stepper: Stepper }) {
  const total = count.toLocaleString("en");
  if (moment.since !== undefined) {
    return (
      <div class="depth">
        <button onClick={() => compare()}>Stop comparing</button>
      </div>
    );
  }
  if (moment.rewrite === undefined) {
    return (
      <div class="depth">
        {count > 0 && (
          <button title="Step through them one at a time (↓)" onClick={() => enter(0)}>
            {total} rewrite{count > 1 && "s"}
          </button>
        )}
      </div>
    );
  }
  return (
    <div class="depth">
      <input
        type="range"
        aria-label="Rewrite"
        max={count - 1}
        value={moment.rewrite}
        onInput={(event) => enter(event.currentTarget.valueAsNumber)}
      />
      <output>
        {(moment.rewrite + 1).toLocaleString("en")} of {total}
      </output>
      <button title="Show the whole pass again (↑)" onClick={() => enter()}>
        Whole pass
      </button>
    </div>
  );
}

// Where the reader is in the pipeline: the phase strip, and the sentence under it.

import type { Loaded } from "../hooks";
import type { Depth, Milestone, Outline, StepDetails } from "../protocol";
import { atMilestone, type Stepper } from "../stepping";
import { counted, IconButton, milliseconds, Prose, SIGNS, Switch } from "./parts";

interface Props {
  outline: Outline;
  stepper: Stepper;
}

const DEPTHS: [Depth, string, string][] = [
  ["milestones", "Milestones", "The whole story, in a few stops (↑)"],
  ["passes", "Passes", "Every pass that changed something"],
  ["rewrites", "Rewrites", "One rule at a time, inside a pass (↓)"],
];
const UNITS: Record<Depth, string> = { milestones: "milestone", passes: "pass", rewrites: "rewrite" };

/** One segment a milestone, and the choice of how finely to step along them. */
export function PhaseStrip({ outline, stepper, live }: Props & { live: boolean }) {
  const { depth, depths, visit } = stepper;
  return (
    <div class="strip">
      <nav aria-label="Phases">
        {outline.milestones.map((milestone) => (
          <Segment key={milestone.step} {...{ outline, stepper, milestone, live }} />
        ))}
      </nav>
      <Switch
        label="Step by"
        titles={DEPTHS}
        current={depth}
        choose={(name) => visit(depths[name])}
        unavailable={DEPTHS.map(([name]) => name).filter((name) => !depths[name])}
      />
    </div>
  );
}

/** Below the depth of milestones, its bar splits into a tick for each pass that changed something. */
function Segment({ outline, stepper, milestone, live }: Props & { milestone: Milestone; live: boolean }) {
  const { moment, stops, depth, go, visit, compare } = stepper;
  const { step, since = step } = moment;
  const passes = stops.filter((index) => index > (milestone.since ?? -1) && index <= milestone.step);
  const open = () => (depth === "milestones" ? visit(atMilestone(milestone)) : go(passes[0] ?? 0));
  const stateOf = (index: number) =>
    index === step || (since < index && index < step) ? "current" : index < step ? "past" : "";
  const tick = (index: number) => (
    <span
      key={index}
      class={stateOf(index)}
      title={`${outline.steps[index]?.phase} › ${outline.steps[index]?.name}`}
      onClick={({ shiftKey }) => (shiftKey && live && index < step ? compare(index) : go(index))}
    />
  );
  return (
    <div class="phase" style={{ flexGrow: passes.length }} aria-current={milestone === stepper.milestone}>
      <button title={milestone.summary} onClick={open}>
        {milestone.title}
      </button>
      <div class="ticks" aria-hidden>
        {depth === "milestones" ? <span class={stateOf(milestone.step)} onClick={open} /> : passes.map(tick)}
      </div>
    </div>
  );
}

interface HeadlineProps extends Props {
  details: Loaded<StepDetails>;
  /** Stands in for the step's own sentence. */
  subject?: string;
}

export function Headline({ outline, stepper, details, subject }: HeadlineProps) {
  const { title, aside, summary } = wordsFor(outline, stepper, details.value);
  const isComparing = stepper.depth === "passes" && stepper.moment.since !== undefined;
  return (
    <div class="headline">
      <Transport stepper={stepper} />
      <div class="sentence" aria-live="polite">
        <header>
          <h1 title={title}>{title}</h1>
          <span>{aside}</span>
        </header>
        <p>
          <Prose text={subject ?? summary} />{" "}
          {isComparing && (
            <button class="link" onClick={() => stepper.compare(null)}>
              Stop comparing
            </button>
          )}
        </p>
      </div>
      <div class="facts">
        <Counts details={details} isBrief={stepper.depth === "milestones"} />
        <Slider stepper={stepper} />
      </div>
    </div>
  );
}

function wordsFor({ steps }: Outline, { depth, moment, milestone }: Stepper, details?: StepDetails) {
  const { name = "", phase, summary = "", seconds = 0 } = steps[moment.step] ?? {};
  if (depth === "milestones" && milestone) return { ...milestone, aside: "" };
  if (depth === "rewrites" && details?.rewrite) {
    const { rule, description } = details.rewrite;
    const group = details.rules.find(({ rewrites }) => rewrites.includes(moment.rewrite ?? 0));
    const times = group && group.rewrites.length > 1 ? `×${group.rewrites.length.toLocaleString("en")} ` : "";
    return { title: rule, aside: `${times}in ${name}`, summary: description[0]?.text || summary };
  }
  if (moment.since !== undefined) {
    const base = `step ${moment.since}, \`${steps[moment.since]?.name}\``;
    return { title: name, aside: "", summary: `All that changed since ${base}.` };
  }
  const aside =
    moment.step > 0 ? [seconds > 0 && milliseconds(seconds), phase].filter(Boolean).join(" · ") : "";
  return { title: name, aside, summary };
}

function Transport({ stepper: { depth, moves, playing, setPlaying } }: { stepper: Stepper }) {
  return (
    <div class="transport">
      <IconButton
        icon="previous"
        label={`Previous ${UNITS[depth]} (←)`}
        inactive={!moves.previous}
        onClick={() => moves.previous?.()}
      />
      <IconButton
        icon="next"
        label={`Next ${UNITS[depth]} (→)`}
        inactive={!moves.next}
        onClick={() => moves.next?.()}
      />
      <IconButton
        icon={playing ? "pause" : "play"}
        label={playing ? "Pause (P)" : "Play (P)"}
        inactive={!moves.next}
        onClick={() => setPlaying(!playing)}
      />
    </div>
  );
}

function Counts({ details: { value, fresh }, isBrief }: { details: Loaded<StepDetails>; isBrief: boolean }) {
  const marks = (["added", "removed", "changed"] as const).filter((mark) => !isBrief && value?.[mark]);
  const before = value ? value.operations - value.added + value.removed : 0;
  return (
    <div class="counts" aria-busy={!fresh}>
      {marks.map((mark) => (
        <span key={mark} class={mark} title={`Ops ${mark} here`}>
          {SIGNS[mark]}
          {value?.[mark].toLocaleString("en")}
        </span>
      ))}
      {value && (
        <span class="total">
          {isBrief && before !== value.operations && `${before.toLocaleString("en")} → `}
          {counted(value.operations, "op")}
        </span>
      )}
    </div>
  );
}

function Slider({ stepper: { depth, track } }: { stepper: Stepper }) {
  const place = `${(track.index + 1).toLocaleString("en")} of ${track.length.toLocaleString("en")}`;
  return (
    <div class="slider">
      <input
        type="range"
        aria-label="Position"
        aria-valuetext={`${UNITS[depth]} ${place}`}
        max={track.length - 1}
        value={track.index}
        onInput={(event) => track.seek(event.currentTarget.valueAsNumber)}
      />
      <output aria-hidden>{place}</output>
    </div>
  );
}

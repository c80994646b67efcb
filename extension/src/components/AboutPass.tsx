// What the inspector says of the milestone or the pass on show, and of one rewrite.

import type { Milestone, Outline, Paragraph, RewriteDetails, StepDetails } from "../protocol";
import type { Stepper } from "../stepping";
import { milliseconds, Prose, Snippet } from "./parts";
import { Declined } from "./why/Declined";

interface Props {
  name?: string;
  details: StepDetails;
  stepper: Stepper;
  select: (op: number | null) => void;
}

export function AboutPass({ name, details, select, stepper: { moment, enter, count } }: Props) {
  const nextOf = (rewrites: number[]) =>
    rewrites.find((index) => index > (moment.rewrite ?? -1)) ?? rewrites[0] ?? 0;
  return (
    <section class="about-pass">
      <h2>{name}</h2>
      <Paragraphs paragraphs={details.description} wrap={details.handles.length > 0} />
      {details.handles.length > 0 && <h3>Handles, lit in the program</h3>}
      {details.handles.map(({ name, ops, summary }) => (
        <p key={name}>
          <button class="link" title="Follow its first op" onClick={() => select(ops[0] ?? null)}>
            {name}
          </button>{" "}
          <span class="muted">{summary}</span>
        </p>
      ))}
      {details.why && (
        <>
          <h3>Why it runs here</h3>
          <p class="why">
            <Prose text={details.why} />
          </p>
        </>
      )}
      {details.rules.length > 0 && <h3>Rewrites</h3>}
      {details.rules.map(({ name, explanation, rewrites }) => (
        <p key={rewrites[0]}>
          <button
            class="link"
            disabled={count === 0}
            title="Show the next rewrite by this rule"
            onClick={() => enter(nextOf(rewrites))}
          >
            {name}
          </button>{" "}
          <span class="muted">×{rewrites.length.toLocaleString("en")}</span>
          <br />
          <Prose text={explanation} />
        </p>
      ))}
      <Declined groups={details.declined} select={select} />
      {details.seconds > 0 && <p class="muted">Took {milliseconds(details.seconds)}.</p>}
    </section>
  );
}

export function AboutMilestone(props: { outline: Outline; milestone: Milestone; stepper: Stepper }) {
  const { outline, milestone, stepper } = props;
  const passes = stepper.stops.filter((index) => index > (milestone.since ?? 0) && index <= milestone.step);
  return (
    <section class="about-milestone">
      <h2>{milestone.title}</h2>
      <p>
        <Prose text={milestone.summary} />
      </p>
      {passes.length > 0 && <h3>How it got here</h3>}
      {passes.map((index) => (
        <p key={index}>
          <button class="link" onClick={() => stepper.go(index)}>
            {outline.steps[index]?.name}
          </button>
          <br />
          <Prose text={outline.steps[index]?.summary ?? ""} />
        </p>
      ))}
    </section>
  );
}

export function AboutRewrite({ rewrite }: { rewrite: RewriteDetails }) {
  return (
    <section class="about-rewrite">
      <h2>{rewrite.rule}</h2>
      <Paragraphs paragraphs={rewrite.description} />
      {rewrite.matched.length > 0 && <h3>Matched</h3>}
      <Snippet lines={rewrite.matched} />
      {rewrite.made.length > 0 && <h3>Made</h3>}
      <Snippet lines={rewrite.made} />
      {rewrite.erased && <p>Erased {rewrite.erased}.</p>}
      {rewrite.file && (
        <details>
          <summary>
            The rule's code <span class="muted">{rewrite.file}</span>
          </summary>
          <Snippet lines={rewrite.source} wrap={false} />
        </details>
      )}
    </section>
  );
}

function Paragraphs({ paragraphs, wrap }: { paragraphs: Paragraph[]; wrap?: boolean }) {
  return (
    <>
      {paragraphs.map(({ text, is_example }) =>
        is_example ? (
          <pre class={wrap ? "wrapped" : ""}>{text}</pre>
        ) : (
          <p>
            <Prose text={text} />
          </p>
        ),
      )}
    </>
  );
}

// Why something was or was not done to the selection, in the words of the passes that decided.

import { useContext, useState } from "preact/hooks";
import { useAnswer } from "../../hooks";
import type { Grounds, Mention, WhyAnswer } from "../../protocol";
import type { ViewProps } from "../Explorer";
import { Prose } from "../parts";
import { PairingContext } from "./pairing";

type Props = ViewProps & { selection: number };

export function Why(props: Props) {
  const { traits, update } = props;
  const [isOpen, setOpen] = useState(false);
  const pairing = useContext(PairingContext);
  const isPair = traits.partner !== null;
  return (
    <section class="reasons" aria-label="Why">
      <p class="asking">
        {isPair ? (
          <button class="link" onClick={() => update({ partner: null })}>
            Back to one op
          </button>
        ) : (
          <button
            class="link"
            title="Why it was or was not hoisted, vectorised, done in place or transferred"
            aria-expanded={isOpen}
            onClick={() => setOpen(!isOpen)}
          >
            Why not?
          </button>
        )}
        <button
          class="link"
          title="Choose a second op. Shift-click does the same"
          aria-pressed={pairing?.isPicking}
          onClick={() => pairing?.setPicking(!pairing.isPicking)}
        >
          {pairing?.isPicking ? "Now choose the other op" : "Fused with…?"}
        </button>
      </p>
      {(isOpen || isPair) && <AnswerList {...props} />}
    </section>
  );
}

function AnswerList(props: Props) {
  const { ask, selection, traits } = props;
  const { value = [], fresh, trouble } = useAnswer(ask, "why", { selection, partner: traits.partner });
  const untold = value.filter(({ happened }) => happened === null);
  return (
    <div class="answers" aria-busy={!fresh && !trouble}>
      {trouble && <p class="muted">{trouble}</p>}
      {fresh && value.length === 0 && <p class="muted">This trace holds no reasons.</p>}
      {value.map(
        (answer) => answer.happened !== null && <Verdict key={answer.question} {...props} answer={answer} />,
      )}
      {untold.length > 0 && <p class="muted">{untold.map(({ summary }) => summary).join(" ")}</p>}
    </div>
  );
}

function Verdict({ answer, ...props }: Props & { answer: WhyAnswer }) {
  const { question, happened, summary, step, reasons } = answer;
  return (
    <div class={happened ? "verdict granted" : "verdict"} data-question={question}>
      <p>
        <strong>{summary}</strong>{" "}
        {step !== null && reasons.length === 0 && (
          <button class="link" onClick={() => props.stepper.go(step)}>
            Show where
          </button>
        )}
      </p>
      {reasons.map((grounds, index) => (
        <Reason key={index} {...props} grounds={grounds} />
      ))}
    </div>
  );
}

function Reason({ grounds, update, stepper }: Props & { grounds: Grounds }) {
  const { text, is_granted, step, pass_name, rule, op, obstacle } = grounds;
  const link = ({ id, name, step, origin }: Mention) => (
    <button
      class="link"
      title={`Select this ${name} in step ${step}`}
      onClick={() =>
        update({ selection: id, step, depth: "passes", rewrite: null, since: null, within: null })
      }
    >
      {origin && origin !== name ? `${origin} (as ${name})` : name}
    </button>
  );
  return (
    <div class="reason">
      <p>
        <Prose text={text} />
      </p>
      <dl>
        {op && <dt>Said of</dt>}
        {op && <dd>{link(op)}</dd>}
        {obstacle && <dt>{is_granted ? "Due to" : "In the way"}</dt>}
        {obstacle && <dd class="obstacle">{link(obstacle)}</dd>}
        <dt>By</dt>
        <dd>
          {rule}, in{" "}
          <button class="link" title={`Show step ${step}`} onClick={() => stepper.go(step)}>
            {pass_name}
          </button>
        </dd>
      </dl>
    </div>
  );
}

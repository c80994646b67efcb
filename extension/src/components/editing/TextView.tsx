// The Text tab: a step's diff, or the draft of an edit to it.

import { useContext, useReducer, useRef, useState } from "preact/hooks";
import { useAnswer } from "../../hooks";
import { type Draft, SessionContext } from "../../session";
import type { ViewProps } from "../Explorer";
import { DiffView } from "../Listing";
import { Notice } from "../parts";
import { Editor } from "./Editor";

export function TextView(props: ViewProps) {
  const { ask, stepper } = props;
  const session = useContext(SessionContext);
  const details = useAnswer(ask, "step_details", stepper.moment);
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const [refusal, setRefusal] = useState<{ key: string; reason: string }>();
  const frame = useRef<HTMLDivElement>(null);
  const justOpened = useRef<string>(undefined);
  // The IR between two rewrites need not be a program.
  if (!session?.standing.is_editable || stepper.depth === "rewrites") return <DiffView {...props} />;

  const within = stepper.moment.within === undefined ? null : (details.value?.within ?? null);
  const at = { step: stepper.moment.step, within };
  const key = JSON.stringify([session.standing.trace, at]);
  const draft = session.drafts.get(key);
  const change = (changes: Partial<Draft>) => {
    const now = session.drafts.get(key);
    if (now) session.drafts.set(key, { ...now, ...changes });
    // The editor is about to go, and the keys would go to the notebook.
    if (changes.isOpen === false) frame.current?.closest<HTMLElement>(".explorer")?.focus();
    redraw(undefined);
  };
  const open = async () => {
    if (!draft) {
      const { text, line } = await ask("draft", { ...at, selected: props.provenance?.ops ?? [] });
      session.drafts.set(key, { original: text, text, line, isOpen: true, fault: null });
    }
    justOpened.current = key;
    change({ isOpen: true });
  };
  // Someone who steps past an open draft must keep the arrow keys.
  const takesFocus = () => {
    const isJustOpened = justOpened.current === key;
    justOpened.current = undefined;
    return isJustOpened;
  };
  const part = details.value?.parts.find(({ op }) => op === within);
  return (
    <div class="editable" ref={frame}>
      {draft?.isOpen ? (
        <Editor key={key} {...{ ask, at, draft, change, takesFocus }} name={part && `@${part.name}`} />
      ) : (
        <>
          <DiffView {...props} />
          <button
            class="start-edit"
            title="Change this text, and compile on from here as a branch"
            disabled={!details.fresh}
            onClick={() => void open().catch(({ message }: Error) => setRefusal({ key, reason: message }))}
          >
            {draft && draft.text !== draft.original ? "Edit draft" : "Edit"}
          </button>
          <Notice text={refusal?.key === key ? refusal.reason : null} />
        </>
      )}
    </div>
  );
}

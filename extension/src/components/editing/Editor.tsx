// A plain text box with line numbers, and the kernel's objection to what is in it.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Ask, Editable, Fault } from "../../protocol";
import type { Draft } from "../../session";
import { reveal } from "../parts";
import { CopyCell } from "./CopyCell";

interface Props {
  ask: Ask;
  at: Editable;
  /** Of the function or executable, if the draft is of one. */
  name?: string;
  draft: Draft;
  change: (changes: Partial<Draft>) => void;
  takesFocus: () => boolean;
}

const keepInside = (event: Event) => event.stopPropagation();

export function Editor({ ask, at, name, draft, change, takesFocus }: Props) {
  const { text, original, fault } = draft;
  const box = useRef<HTMLTextAreaElement>(null);
  const [isCompiling, setCompiling] = useState(false);
  useLayoutEffect(() => {
    if (!takesFocus()) return;
    box.current?.setSelectionRange(0, 0);
    box.current?.focus({ preventScroll: true });
  });

  const compile = async () => {
    if (isCompiling) return;
    setCompiling(true);
    const refusal = await ask("resume", { ...at, text }).catch(({ message }: Error): Fault => ({
      message,
      cause: null,
      remedy: null,
      line: null,
      column: null,
    }));
    setCompiling(false);
    change({ fault: refusal, isOpen: refusal !== null });
    if (refusal && box.current) putCaretAt(box.current, refusal);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    // Neither the explorer nor the notebook may act on a key that was meant for the text.
    event.stopPropagation();
    const compiles = event.key === "Enter" && (event.shiftKey || event.ctrlKey || event.metaKey);
    if (!compiles && event.key !== "Escape") return;
    event.preventDefault();
    if (compiles) void compile();
    else change({ isOpen: false });
  };
  const onInput = (now: string) => {
    // Once lines have come or gone, the fault's number may be that of another line.
    const hasMoved = fault && now.split("\n").length !== text.split("\n").length;
    change({ text: now, fault: hasMoved ? { ...fault, line: null } : fault });
  };
  return (
    <div class="view editor" aria-busy={isCompiling}>
      <div class="picker">
        <span>
          Editing {name ? <code>{name}</code> : "the module"} at step {at.step}
        </span>
        {text !== original && (
          <>
            <button class="link" onClick={() => change({ text: original, fault: null })}>
              Revert
            </button>
            <CopyCell cell={() => ask("edit_cell", { ...at, text })} />
          </>
        )}
        <button class="link" title="The draft is kept (Esc)" onClick={() => change({ isOpen: false })}>
          Close
        </button>
        <button
          class="primary"
          title="Shift+Enter"
          aria-disabled={isCompiling}
          onClick={() => void compile()}
        >
          {isCompiling ? "Compiling…" : "Compile from here"}
        </button>
      </div>
      <Sheet text={text} fault={fault}>
        <textarea
          ref={box}
          aria-label="IR to edit"
          aria-invalid={fault !== null}
          value={text}
          readOnly={isCompiling}
          wrap="off"
          spellcheck={false}
          autocapitalize="off"
          onInput={(event) => onInput(event.currentTarget.value)}
          onKeyDown={onKeyDown}
          onCopy={keepInside}
          onCut={keepInside}
          onPaste={keepInside}
          onContextMenu={keepInside}
        />
      </Sheet>
      {fault && <Objection fault={fault} />}
    </div>
  );
}

/** The text box is as large as its text, so one pane scrolls it, the numbers and the fault's mark together. */
function Sheet({ text, fault, children }: Pick<Draft, "text" | "fault"> & { children: preact.JSX.Element }) {
  const pane = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => reveal(pane.current, ".faulty"), [fault]);
  const lines = text.split("\n");
  const count = lines.length;
  const numbers = useMemo(() => Array.from({ length: count }, (_, at) => at + 1).join("\n"), [count]);
  const widest = lines.reduce((most, line) => Math.max(most, line.length), 0);
  return (
    <div class="sheet" ref={pane}>
      <div style={{ "--lines": count, "--columns": widest }}>
        {fault?.line && <div class="faulty" style={{ "--line": fault.line }} />}
        <pre aria-hidden>{numbers}</pre>
        {children}
      </div>
    </div>
  );
}

function Objection({ fault: { message, cause, remedy, line } }: { fault: Fault }) {
  const lines = [line ? `line ${line}: ${message}` : message, cause && `cause:  ${cause}`];
  return (
    <div class="failure" role="alert">
      <pre>{[...lines, remedy && `remedy: ${remedy}`].filter(Boolean).join("\n  ")}</pre>
    </div>
  );
}

function putCaretAt(box: HTMLTextAreaElement, { line, column }: Fault): void {
  if (line !== null && column !== null) {
    const above = box.value.split("\n").slice(0, line - 1);
    const offset = above.reduce((sum, each) => sum + each.length + 1, column - 1);
    box.setSelectionRange(offset, offset);
  }
  box.focus({ preventScroll: true });
}

// A plain text box with line numbers, and the kernel's objection to what is in it.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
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
    if (takesFocus() && box.current) putCaretAt(box.current, { line: draft.line, column: 1 });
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
    change({ text: now, line: lineOfCaret(box.current), fault: hasMoved ? { ...fault, line: null } : fault });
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
      <Sheet {...draft}>
        <textarea
          ref={box}
          aria-label="IR to edit"
          aria-invalid={fault !== null}
          value={text}
          readOnly={isCompiling}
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

/** The text box lies over an unseen copy of its lines. They wrap alike, and carry the numbers and the mark. */
function Sheet({ text, line, fault, children }: Draft & { children: preact.JSX.Element }) {
  const pane = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => reveal(pane.current, ".place"), []);
  useLayoutEffect(() => reveal(pane.current, ".faulty"), [fault?.message, fault?.line]);
  const kindOf = (number: number) => (number === fault?.line ? "faulty" : number === line ? "place" : "");
  return (
    <div class="sheet" ref={pane}>
      <div>
        <ol aria-hidden>
          {text.split("\n").map((each, at) => (
            <li class={kindOf(at + 1)}>{each || " "}</li>
          ))}
        </ol>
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

function putCaretAt(box: HTMLTextAreaElement, { line, column }: Pick<Fault, "line" | "column">): void {
  if (line !== null && column !== null) {
    const above = box.value.split("\n").slice(0, line - 1);
    const offset = above.reduce((sum, each) => sum + each.length + 1, column - 1);
    box.setSelectionRange(offset, offset);
  }
  box.focus({ preventScroll: true });
}

function lineOfCaret(box: HTMLTextAreaElement | null): number {
  return box?.value.slice(0, box.selectionStart).split("\n").length ?? 1;
}

// Sentences from the compiler, with code set apart and a plain-words hover on each piece of jargon.

import { type ComponentChild, createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Term } from "../protocol";

const HINT_WIDTH = 260;

export class Glossary {
  readonly #meanings = new Map<string, string>();
  readonly #pattern: RegExp;

  constructor(terms: Term[]) {
    for (const { spellings, meaning } of terms) {
      for (const spelling of spellings) this.#meanings.set(spelling.toLowerCase(), meaning);
    }
    // Longest first, so that "buffer view" wins over "buffer".
    const spellings = [...this.#meanings.keys()].sort((a, b) => b.length - a.length);
    this.#pattern = new RegExp(`\\b((?:${spellings.join("|")})s?)\\b`, "i");
  }

  /** Marks each term that is not yet in `explained`, and adds it. */
  explain(text: string, explained: Set<string>): ComponentChild[] {
    return text.split(this.#pattern).map((piece, index) => {
      const word = index % 2 ? piece.toLowerCase() : "";
      const meaning = this.#meanings.get(word) ?? this.#meanings.get(word.slice(0, -1));
      if (!meaning || explained.has(meaning)) return piece;
      explained.add(meaning);
      return (
        <dfn tabIndex={0} aria-description={meaning}>
          {piece}
        </dfn>
      );
    });
  }
}

export const GlossaryContext = createContext<Glossary | null>(null);

/** Backticks mark code, as in a docstring. */
export function Prose({ text }: { text: string }) {
  const glossary = useContext(GlossaryContext);
  const explained = new Set<string>();
  const parts = text.split("`").map((part) => glossary?.explain(part, explained) ?? part);
  return <>{parts.map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

/** The hover of whichever term is pointed at. It belongs to the frame, since a pane that scrolls would clip it. */
export function TermHint({ frame }: { frame: { current: HTMLElement | null } }) {
  const [term, setTerm] = useState<HTMLElement>();
  useEffect(() => {
    const listening = new AbortController();
    const show = ({ target }: Event) =>
      setTerm(target instanceof HTMLElement && target.matches("dfn") ? target : undefined);
    for (const name of ["pointerover", "focusin", "pointerleave", "keydown"]) {
      const listener = name === "keydown" ? () => setTerm(undefined) : show;
      frame.current?.addEventListener(name, listener, { signal: listening.signal });
    }
    return () => listening.abort();
  }, [frame]);

  if (!term?.isConnected || !frame.current) return null;
  const [word, outer] = [term.getBoundingClientRect(), frame.current.getBoundingClientRect()];
  const left = Math.max(4, Math.min(word.left - outer.left, outer.width - HINT_WIDTH - 8));
  const isLow = outer.bottom - word.bottom < 90;
  const side = isLow
    ? { bottom: `${outer.bottom - word.top + 4}px` }
    : { top: `${word.bottom - outer.top + 4}px` };
  return (
    <div class="term-hint" role="tooltip" style={{ left: `${left}px`, maxWidth: `${HINT_WIDTH}px`, ...side }}>
      {term.getAttribute("aria-description")}
    </div>
  );
}

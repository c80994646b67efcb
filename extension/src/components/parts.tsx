// Small pieces that several views share.

import type { Mark, Token } from "../protocol";

export { Prose } from "./Prose";

export const SIGNS: Record<Mark, string> = { added: "+", removed: "−", changed: "Δ" };

export function Tokens({ tokens }: { tokens: Token[] }) {
  return <>{tokens.map(([text, style]) => (style ? <span class={style}>{text}</span> : text))}</>;
}

export function Snippet({ lines, wrap = true }: { lines: Token[][]; wrap?: boolean }) {
  if (lines.length === 0) return null;
  return (
    <pre class={wrap ? "wrapped" : ""}>
      {lines.map((tokens) => (
        <div>{tokens.length > 0 ? <Tokens tokens={tokens} /> : " "}</div>
      ))}
    </pre>
  );
}

export function Notice({ text }: { text: string | null }) {
  if (!text) return null;
  return (
    <div class="notice" role="status">
      {text}
    </div>
  );
}

const SCREENFUL = 30;

const ICONS = {
  previous: "M10 3.5 5.5 8 10 12.5",
  next: "M6 3.5 10.5 8 6 12.5",
  play: "M5.5 3.5v9l7-4.5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  fit: "M3 6V3h3M10 3h3v3M13 10v3h-3M6 13H3v-3",
  panel: "M2.5 3.5h11v9h-11zM9.5 3.5v9",
  expand: "M9.5 3H13v3.5M13 3 9.2 6.8M6.5 13H3V9.5M3 13l3.8-3.8",
  shrink: "M13 6.8H9.2V3M9.2 6.8 13 3M3 9.2h3.8V13M6.8 9.2 3 13",
};

interface ButtonProps {
  icon: keyof typeof ICONS;
  label: string;
  onClick: () => void;
  /** Looks disabled but keeps the focus, and with it the arrow keys. */
  inactive?: boolean;
  pressed?: boolean;
}

export function IconButton({ icon, label, onClick, inactive, pressed }: ButtonProps) {
  return (
    <button
      class="icon"
      title={label}
      aria-label={label}
      aria-disabled={inactive}
      aria-pressed={pressed}
      onClick={onClick}
    >
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d={ICONS[icon]} />
      </svg>
    </button>
  );
}

interface ChoiceProps<Name> {
  label: string;
  titles: [name: Name, title: string, hint?: string][];
  current: Name;
  choose: (name: Name) => void;
  unavailable?: Name[];
}

export function Tabs<Name extends string>({ label, titles, current, choose }: ChoiceProps<Name>) {
  return (
    <div class="tabs" role="tablist" aria-label={label}>
      {titles.map(([name, title, hint]) => (
        <button
          key={name}
          role="tab"
          title={hint}
          aria-selected={name === current}
          onClick={() => choose(name)}
        >
          {title}
        </button>
      ))}
    </div>
  );
}

/** A few choices side by side, of which one is on. */
export function Switch<Name extends string>({
  label,
  titles,
  current,
  choose,
  unavailable,
}: ChoiceProps<Name>) {
  return (
    <div class="switch" role="radiogroup" aria-label={label}>
      {titles.map(([name, title, hint]) => (
        <button
          key={name}
          role="radio"
          title={hint}
          aria-checked={name === current}
          aria-disabled={unavailable?.includes(name)}
          onClick={() => choose(name)}
        >
          {title}
        </button>
      ))}
    </div>
  );
}

export const counted = (count: number, noun: string, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

export function milliseconds(seconds: number): string {
  return `${(seconds * 1000).toLocaleString("en", { maximumFractionDigits: seconds < 0.01 ? 1 : 0 })} ms`;
}

/** Scrolls `pane` alone to show a match, if none shows; `scrollIntoView` would move the notebook too. */
export function reveal(
  pane: HTMLElement | null,
  selector: string,
  choose = (targets: DOMRect[]) => targets[0],
): void {
  if (!pane) return;
  const outer = pane.getBoundingClientRect();
  const targets = [...pane.querySelectorAll(selector)].map((target) => target.getBoundingClientRect());
  const shows = ({ top, bottom }: DOMRect) => top >= outer.top + 24 && bottom <= outer.bottom - 24;
  const target = choose(targets);
  if (target && !targets.some(shows)) pane.scrollTop += target.top - outer.top - outer.height / 3;
}

/** Of lines from the top down, one in the midst of where they lie thickest. */
export function thickest(lines: DOMRect[]): DOMRect | undefined {
  const counts = lines.map(
    ({ top, height }, index) =>
      lines.slice(index, index + SCREENFUL).filter((line) => line.top < top + (SCREENFUL - 0.5) * height)
        .length,
  );
  const most = Math.max(...counts);
  const starts = counts.flatMap((count, index) => (count === most ? [index] : []));
  // A short run is shown from its start.
  return lines[(starts[starts.length >> 1] ?? 0) + (most === SCREENFUL ? SCREENFUL / 2 : 0)];
}

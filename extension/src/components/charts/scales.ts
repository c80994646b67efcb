// Ticks and the spelling of numbers, to three figures as in `irexplorer.trace.performance.units`.

/** A stretch of the horizontal axis. */
export interface Span {
  start: number;
  end: number;
}

type Units = [name: string, scale: number][];

const TIMES: Units = [
  ["s", 1],
  ["ms", 1e-3],
  ["µs", 1e-6],
  ["ns", 1e-9],
];
const SIZES: Units = ["TiB", "GiB", "MiB", "KiB", "B"].map((name, index) => [name, 1024 ** (4 - index)]);

export function figure(value: number, digits = 3): string {
  const options = value >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en", options);
}

function inUnits(units: Units, value: number, digits: number): string {
  const [name, scale] = units.find(([, each]) => value >= 0.9995 * each) ?? units.at(-1) ?? ["", 1];
  return `${figure(value / scale, digits)} ${name}`;
}

export const duration = (seconds: number, digits = 3) => inUnits(TIMES, seconds, digits);
export const size = (bytes: number, digits = 3) => inUnits(SIZES, bytes, digits);
export const rate = (value: number | null) => (value === null ? "unknown" : value ? figure(value) : "–");

/** The smallest of 1, 2, 5, 10, … that is at least `least`. */
export function roundUp(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((each) => each * power >= least) ?? 10);
}

export function multiples({ start, end }: Span, step: number): number[] {
  const first = Math.ceil(start / step);
  return Array.from(
    { length: Math.max(Math.floor(end / step) - first + 1, 0) },
    (_, i) => (first + i) * step,
  );
}

/** The first of `texts` that fits in `width` pixels. A word that is cut short is only noise. */
export function fitted(width: number, ...texts: (string | undefined)[]): string {
  return texts.find((text) => text && 5.8 * text.length + 10 <= width) ?? "";
}

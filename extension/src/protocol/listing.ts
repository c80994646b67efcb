// Text, a page at a time: the IR, the source and the final code.

import type { Moment, Token } from ".";

export interface Line {
  number: number | null;
  tokens: Token[];
  mark: "added" | "removed" | null;
  op: number | null;
}

/** Rows that were not sent, to be asked for by their range. */
export interface Gap {
  start: number;
  stop: number;
}

export type Row = Line | Gap;
export type Language = "spirv" | "llvm" | "assembly";

/** An executable or the host program. */
export interface Unit {
  name: string;
  languages: Language[];
  /** Its ops that stand for the selection. */
  lit: number[];
}

/** The script of one of the kernels. */
export interface Schedule {
  kernels: string[];
  text: string;
  rows: Row[];
}

export interface ListingRequests {
  schedule: (query: { kernel: number; gap?: Gap }) => Schedule | null;
  diff: (query: Moment & { gap?: Gap; selection?: number | null }) => Row[];
  source: (query: { gap?: Gap; selection?: number | null }) => Row[];
  units: (query: { selection: number | null }) => Unit[];
  code: (query: { unit: number; language: Language; gap?: Gap; selection?: number | null }) => Row[];
}

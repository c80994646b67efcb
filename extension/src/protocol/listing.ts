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

/** A file or a cell. Lines have indices that count on through all files. */
export interface SourceFile {
  name: string;
  start: number;
  stop: number;
  /** Whether only the functions that made ops are shown unasked. */
  is_excerpt: boolean;
}

export interface SourceLine extends Line {
  index: number;
  /** How many ops it made, unless it is MLIR. */
  made: number;
}

/** Where some ops of the input were written. The one of the lowest `rank` leads, and gives the stack. */
export interface Origin {
  rank: number;
  lines: number[];
  /** The lines further up their call stacks. */
  callers: number[];
  layers: string[];
  stack: { place: string; function: string; tokens: Token[]; index: number | null }[];
}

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
  source_files: (query: Record<string, never>) => SourceFile[];
  source: (query: { file: number; gap?: Gap; line?: number }) => (SourceLine | Gap)[];
  units: (query: { selection: number | null; line?: number }) => Unit[];
  code: (query: { unit: number; language: Language; gap?: Gap; selection?: number | null }) => Row[];
}

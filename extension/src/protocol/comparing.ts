// Two traces side by side. A stop is a pass that changed something in either.

import type { Folds, Gap, Graph, Row } from ".";

export type Both<Value> = [first: Value, second: Value];

export interface StopOutline {
  name: string;
  phase: string;
  milestone: string;
  steps: Both<number>;
  ran: Both<boolean>;
}

export interface Comparison {
  labels: Both<string>;
  stops: StopOutline[];
  parting: number | null;
  opening: number;
  sentence: string;
  figures: [label: string, values: Both<string>][];
  remarks: string[];
  can_time: boolean;
}

export interface Verdict {
  sentence: string;
  added: number;
  removed: number;
  changed: number;
}

/** Two lists of one length, with their gaps at the same places. */
export interface Columns {
  first: Row[];
  second: Row[];
}

export interface ComparingRequests {
  comparison: (query: Record<string, never>) => Comparison;
  verdict: (query: { stop: number }) => Verdict;
  paired_graphs: (query: { stop: number; folds: Folds; selection: number | null }) => Both<Graph>;
  paired_text: (query: { stop: number; gap?: Gap }) => Columns;
  time_both: (query: Record<string, never>) => Both<number>;
  /** Moves the explorer to one of the two. */
  open_side: (query: { stop: number; side: number }) => null;
}

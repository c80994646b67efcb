// The values that a step computes. `irexplorer/views/values.py` and `views/answers/values.py` make these.

import type { Moment } from ".";

/** An answer that needs a run of the step. Until that is over it is partial, and is asked for again. */
export interface Running {
  progress: number | null;
  error: string | null;
}

export interface ValueLabel {
  range: string;
  flag: "" | "NaN" | "NaN inside" | "inf" | "-inf";
  hint: string;
}

export interface StepValues extends Running {
  inputs: string;
  has_nan: boolean;
  /** By node id. */
  labels: Record<string, ValueLabel>;
}

export interface Histogram {
  counts: number[];
  low: string;
  high: string;
}

/** An index for each axis, but null for the one or two that are shown. */
export type Slice = (number | null)[];

export interface HeatMap {
  shape: number[];
  slice: Slice;
  /** The indices that each row of cells covers. */
  rows: string[];
  columns: string[];
  /** For each cell, row by row. */
  words: string[];
  /** From -1 to 1, or null if the cell is not finite. */
  shades: (number | null)[];
  scale: [string, string];
}

export interface ValueDetails extends Running {
  choices: string[];
  chosen: number;
  facts: [name: string, text: string][];
  trips: number;
  trip: number;
  has_lanes: boolean;
  histogram: Histogram | null;
  heat_map: HeatMap | null;
}

export interface ValueChoice {
  chosen?: number;
  trip?: number;
  slice?: Slice;
}

export interface NaNStory extends Running {
  op: number | null;
  headline: string;
  source: string | null;
  operands: string[];
  notes: string[];
}

export interface ValueRequests {
  /** `nodes` has the first and the last op that each node hides, if it hides any. */
  values: (query: Moment & { nodes: Record<string, number[]> }) => StepValues;
  value_details: (query: Moment & ValueChoice & { selection: number }) => ValueDetails;
  first_nan: (query: Moment) => NaNStory;
}

// The graph of a step.

import type { Mark, Moment, Token } from ".";

export interface Graph {
  nodes: Node[];
  edges: Edge[];
  remark: string;
}

export interface Node {
  id: string;
  kind: "op" | "argument" | "group";
  op: number | null;
  title: Token[];
  caption: string;
  family: string;
  /** In a program with several, the number of the one that does its work. `family` then names it. */
  device: number | null;
  /** A "replaced" op took over from ops that the pass removed. */
  mark: Mark | "replaced" | null;
  note: string;
  contents: { operations: number; changes: number } | null;
  body: Graph | null;
  lit: boolean;
  /** Whether the picture should open on it. */
  is_subject: boolean;
  /** The nodes, in the graph of the step before, that it takes over from. */
  was: string[];
  changes: { name: string; old: string; new: string }[];
  /** How many like stretches of ops it stands for; 1 unless repeated. */
  repeats: number;
  /** The first and the last op of a group, unless it is one of symbols. */
  ends: number[];
  /** Of a layer's box: the layer's full name, and its main op. */
  layer: { name: string; op: number } | null;
  /** What it is, in plain words. */
  hint: string;
  /** Its share of the time of the slowest node beside it, from 0 to 1. */
  heat: number | null;
  heat_label: string;
}

export interface Edge {
  source: string;
  target: string;
  kind: "data" | "memory" | "transfer" | "order" | "control" | "removed";
}

/** The boxes that the reader has opened (true) or folded (false), by node id. */
export type Folds = Record<string, boolean>;

export interface GraphRequests {
  graph: (
    query: Moment & {
      folds: Folds;
      selection: number | null;
      focus: number | null;
      /** A line of the source, all of whose ops are lit. */
      line?: number;
      only?: number;
      /** One half of a side-by-side view. */
      side?: "before" | "after";
      heat?: boolean;
    },
  ) => Graph;
  search: (query: Moment & { text: string }) => number[];
}

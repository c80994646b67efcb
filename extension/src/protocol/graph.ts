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
  mark: Mark | null;
  note: string;
  contents: { operations: number; changes: number } | null;
  body: Graph | null;
  lit: boolean;
}

export interface Edge {
  source: string;
  target: string;
  kind: "data" | "order" | "control" | "removed";
}

/** The boxes that the reader has opened (true) or folded (false), by node id. */
export type Folds = Record<string, boolean>;

export interface GraphRequests {
  graph: (
    query: Moment & { folds: Folds; selection: number | null; focus: number | null; only?: number },
  ) => Graph;
  search: (query: Moment & { text: string }) => number[];
}

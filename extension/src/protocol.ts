// What the kernel tells the explorer. Each type mirrors the dataclass of that name in `irexplorer.views`.
// The kernel owns the facts; nothing here is derived again in the browser.

/** A piece of text and the highlighting class that it takes, or "" for none. */
export type Token = [text: string, style: string];
export type Mark = "added" | "removed" | "changed";

export interface Outline {
  phases: PhaseOutline[];
  steps: StepOutline[];
  error: string | null;
}

export interface PhaseOutline {
  name: string;
  title: string;
  summary: string;
}

export interface StepOutline {
  name: string;
  phase: string;
  changed: boolean;
  summary: string;
  rewrites: number;
}

export interface Paragraph {
  text: string;
  is_example: boolean;
}

export interface StepDetails {
  description: Paragraph[];
  why: string;
  seconds: number;
  operations: number;
  added: number;
  removed: number;
  changed: number;
  rules: { name: string; explanation: string; rewrites: number[] }[];
  rewrite: RewriteDetails | null;
}

export interface RewriteDetails {
  rule: string;
  description: Paragraph[];
  matched: Token[][];
  made: Token[][];
  erased: string;
  file: string;
  source: Token[][];
}

export interface OpDetails {
  name: string;
  description: string;
  location: string;
  mark: Mark | null;
  replaces: string;
  before: Token[][];
  after: Token[][];
}

export interface Provenance {
  name: string;
  ops: number[];
  subject: number | null;
  source_ops: number[];
  history: Stage[];
}

export interface Stage {
  step: number;
  ops: string;
}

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
export type Language = "llvm" | "assembly";

/** The boxes that the reader has opened (true) or folded (false), by node id. */
export type Folds = Record<string, boolean>;

/** What is on show: a pass, one rewrite inside it, or all that changed since an earlier step. */
export interface Moment {
  step: number;
  rewrite?: number;
  since?: number;
}

export interface Requests {
  outline: (query: Record<string, never>) => Outline;
  step_details: (query: Moment) => StepDetails;
  op_details: (query: Moment & { op: number }) => OpDetails | null;
  provenance: (query: Moment & { selection: number }) => Provenance | null;
  graph: (
    query: Moment & { folds: Folds; selection: number | null; focus: number | null; only?: number },
  ) => Graph;
  search: (query: Moment & { text: string }) => number[];
  diff: (query: Moment & { gap?: Gap; selection?: number | null }) => Row[];
  source: (query: { gap?: Gap; selection?: number | null }) => Row[];
  units: (query: Record<string, never>) => string[];
  code: (query: { unit: number; language: Language; gap?: Gap }) => Row[];
}

export type Query<Name extends keyof Requests> = Parameters<Requests[Name]>[0];
export type Answer<Name extends keyof Requests> = ReturnType<Requests[Name]>;

/** Where the explorer gets its facts. */
export type Ask = <Name extends keyof Requests>(name: Name, query: Query<Name>) => Promise<Answer<Name>>;

export type Tab = "graph" | "text" | "source" | Language;

/** The state that Python can read and set. */
export interface Traits {
  step: number;
  tab: Tab;
  selection: number | null;
}

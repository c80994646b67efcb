// What the kernel tells the explorer. Each type mirrors the dataclass of that name in `irexplorer.views`.
// The kernel owns the facts; nothing here is derived again in the browser.

import type { BisectingRequests, Bisection } from "./bisecting";
import type { ComparingRequests } from "./comparing";
import type { SightingRequests } from "./dumps";
import type { EditingRequests } from "./editing";
import type { GraphRequests } from "./graph";
import type { Language, ListingRequests, Origin } from "./listing";
import type { PerformanceRequests } from "./performance";
import type { ValueRequests } from "./values";
import type { DeclinedGroup, WhyRequests } from "./why";

export type * from "./bisecting";
export type * from "./comparing";
export type * from "./editing";
export type * from "./graph";
export type * from "./listing";
export type * from "./performance";
export type * from "./values";
export type * from "./why";

/** A piece of text and the highlighting class that it takes, or "" for none. */
export type Token = [text: string, style: string];
export type Mark = "added" | "removed" | "changed";

export interface Outline {
  phases: PhaseOutline[];
  steps: StepOutline[];
  error: string | null;
  milestones: Milestone[];
  opening: Pick<Traits, "step" | "depth" | "selection">;
  glossary: Term[];
  /** Those of the final code, the kernels' first. */
  languages: [Language, ...Language[]];
  /** Only for a dump: what was left out of its file. */
  skipped: string[] | null;
}

export interface Milestone {
  title: string;
  summary: string;
  step: number;
  since: number | null;
}

export interface Term {
  spellings: string[];
  meaning: string;
}

export interface PhaseOutline {
  name: string;
  summary: string;
}

export interface StepOutline {
  name: string;
  phase: string;
  changed: boolean;
  summary: string;
  rewrites: number;
  seconds: number;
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
  parts: Part[];
  within: number | null;
  handles: Handle[];
  declined: DeclinedGroup[];
}

/** One of a transform's handles, with the ops that it stands for. */
export interface Handle {
  name: string;
  ops: number[];
  summary: string;
}

export interface Part {
  op: number;
  name: string;
  changed: boolean;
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
  /** Those that stand for it, and for the rest of a line that was chosen. */
  ops: number[];
  /** How many stand for it alone, taking a loop nest and its body as one. */
  count: number;
  subject: number | null;
  origin: Origin | null;
  history: Stage[];
}

export interface Stage {
  step: number;
  ops: string;
}

/** What is on show: a pass, one rewrite inside it, or all that changed since an earlier step. */
export interface Moment {
  step: number;
  rewrite?: number;
  since?: number;
  /** The id of the one function or executable to show. */
  within?: number;
}

export interface Requests
  extends
    BisectingRequests,
    ComparingRequests,
    EditingRequests,
    GraphRequests,
    ListingRequests,
    PerformanceRequests,
    SightingRequests,
    ValueRequests,
    WhyRequests {
  outline: (query: Record<string, never>) => Outline;
  step_details: (query: Moment) => StepDetails;
  op_details: (query: Moment & { op: number }) => OpDetails | null;
  provenance: (query: Moment & { selection: number; line?: number }) => Provenance | null;
}

export type Query<Name extends keyof Requests> = Parameters<Requests[Name]>[0];
export type Answer<Name extends keyof Requests> = ReturnType<Requests[Name]>;

/** Where the explorer gets its facts. */
export type Ask = <Name extends keyof Requests>(name: Name, query: Query<Name>) => Promise<Answer<Name>>;

export type Tab = "graph" | "text" | "source" | "schedule" | Language | "memory" | "timeline";
export type Depth = "milestones" | "passes" | "rewrites";

/** The state that Python can read and set. */
export interface Traits {
  step: number;
  depth: Depth;
  rewrite: number | null;
  /** The step that each pass is compared with, in place of the one before. */
  since: number | null;
  within: number | null;
  tab: Tab;
  selection: number | null;
  /** A second op, to ask why the two were not fused. */
  partner: number | null;
  /** How often the program has been profiled. What shows a run is loaded again when this changes. */
  runs: number;
  bisection: Bisection | null;
  /** How often Python has given arguments whose values to show. */
  inputs: number;
}

// A bisection, as `irexplorer.notebook.bisecting` reports it.

import type { Traits } from "./index";

export interface Bisection {
  headline: string;
  evidence: [label: string, fact: string][];
  /** From 0 to 1 while it runs. */
  progress: number | null;
  /** Where the fault is, if one was found. */
  place: Pick<Traits, "step" | "depth" | "rewrite" | "since" | "within" | "selection"> | null;
}

export interface BisectingRequests {
  /** The progress and the finding come as the trait `bisection`. */
  bisect: (query: Record<string, never>) => null;
  close_bisection: (query: Record<string, never>) => null;
}

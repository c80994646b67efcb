// Memory and time. Each type mirrors the dataclass of that name in `irexplorer.views.performance`.

export type Kind = "product" | "reduction" | "elementwise" | "movement";

/** A dispatch, a copy or a fill in the text of the program. */
export interface Command {
  name: string;
  kind: Kind;
  computes: string;
  /** What a click selects. */
  op: number | null;
  /** The selections that light it. */
  ops: number[];
  /** Those that its main op was made in, from the outermost. */
  layers: string[];
}

export interface Buffer {
  first: number;
  last: number;
  /** Null for an allocation of its own, outside the arena. */
  offset: number | null;
  size: number;
  is_dynamic: boolean;
  /** "An argument" or "A constant", for a buffer that no command writes. */
  given: string;
  shape: string;
  /** Positions among the commands. */
  writers: number[];
  readers: number[];
}

export interface Region {
  label: string;
  first: number;
  steps: number;
  arena: number;
}

export interface Figure {
  label: string;
  value: string;
  hint: string;
}

export interface Memory {
  figures: Figure[];
  remarks: string[];
  regions: Region[];
  buffers: Buffer[];
  commands: Command[];
}

/** A rate is null if it depends on the data. */
export type Rates = [seconds: number, gigaflops: number | null, gigabytes: number | null];
export type TimedEvent = [command: number, lane: number, start: number, ...Rates];

export interface Kernel {
  name: string;
  runs: number;
  rates: Rates;
  /** The layers that use a kernel, or a layer's class. */
  about: string;
  depth: number;
}

export interface Timeline {
  function: string;
  seconds: number;
  busy_seconds: number;
  remarks: string[];
  lanes: string[];
  commands: Command[];
  events: TimedEvent[];
  kernels: Kernel[];
  /** The same for the model's layers, each before those inside it. */
  layers: Kernel[];
}

export interface PerformanceRequests {
  memory: (query: Record<string, never>) => Memory;
  /** Null until the program has run. */
  timeline: (query: Record<string, never>) => Timeline | null;
  perfetto: (query: Record<string, never>) => string | null;
  run: (query: Record<string, never>) => null;
}

// Editing a step, and moving between a trace and its branch. See `irexplorer.notebook.session`.

/** Which trace is on show, and where the reader can go from it. */
export interface Standing {
  /** It changes with each move, after which every answer is out of date. */
  edition: number;
  /** Tells this trace from the others that the explorer has shown. */
  trace: number;
  is_editable: boolean;
  /** For a branch, the step of its original that was edited. */
  fork: { step: number; name: string } | null;
  has_branch: boolean;
  is_comparing: boolean;
  /** Its label, if it is one of two that were compared. */
  compared_as: string | null;
}

/** A step, or one function or executable of it. */
export interface Editable {
  step: number;
  within: number | null;
}

export interface Fault {
  message: string;
  cause: string | null;
  remedy: string | null;
  line: number | null;
  column: number | null;
}

export type Destination = "original" | "branch" | "comparison" | "comparison with original";

export interface EditingRequests {
  /** The text, and the line to open it on. */
  draft: (query: Editable & { selected: number[] }) => { text: string; line: number };
  /** Without a fault, the explorer moves to the new branch. */
  resume: (query: Editable & { text: string }) => Fault | null;
  /** For a draft, or else for the branch on show. */
  edit_cell: (query: Partial<Editable & { text: string }>) => string;
  go: (query: { to: Destination }) => null;
}

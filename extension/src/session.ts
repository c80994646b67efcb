// What outlasts a move from one trace to another.

import { createContext } from "preact";
import type { Drafts } from "./drafts";
import type { Fault, Standing } from "./protocol";

export interface Draft {
  /** The step's own text, to go back to. */
  original: string;
  text: string;
  /** Where the caret goes when the editor opens. */
  line: number;
  isOpen: boolean;
  fault: Fault | null;
}

export interface Session {
  standing: Standing;
  /** By trace, step and part. */
  drafts: Drafts;
}

/** A saved page has none. */
export const SessionContext = createContext<Session | undefined>(undefined);

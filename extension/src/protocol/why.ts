// The reasons that passes gave. These mirror `irexplorer.trace.why.answers`.

export interface Mention {
  id: number;
  name: string;
  /** A step that has the op. */
  step: number;
  origin: string;
}

export interface Grounds {
  text: string;
  is_granted: boolean;
  step: number;
  pass_name: string;
  rule: string;
  op: Mention | null;
  obstacle: Mention | null;
}

export interface WhyAnswer {
  question: string;
  happened: boolean | null;
  summary: string;
  step: number | null;
  reasons: Grounds[];
}

/** The ops that one rule left alone for one reason. `op` is the first. */
export interface DeclinedGroup {
  rule: string;
  reason: string;
  count: number;
  op: number;
}

export interface WhyRequests {
  why: (query: { selection: number; partner: number | null }) => WhyAnswer[];
}

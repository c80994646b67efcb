// A line of the source can be chosen as a whole. One of its ops is then the selection, and all are lit.

import { useState } from "preact/hooks";
import type { Traits } from "../../protocol";

type Update = (changes: Partial<Traits>) => void;

export interface LinePicking {
  /** The index of the line, for as long as the selection that came with it holds. */
  line: number | undefined;
  pickLine: (line: number, selection: number) => void;
  update: Update;
}

export function useLinePicking(selection: number | null, update: Update): LinePicking {
  const [picked, pick] = useState<{ line: number; selection: number }>();
  return {
    line: picked?.selection === selection ? picked.line : undefined,
    pickLine: (line, selection) => {
      pick({ line, selection });
      update({ selection });
    },
    update: (changes) => {
      if (changes.selection !== undefined) pick(undefined);
      update(changes);
    },
  };
}

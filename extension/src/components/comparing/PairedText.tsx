// The two texts of a stop, line against line.

import { useMemo } from "preact/hooks";
import { useAnswer } from "../../hooks";
import type { Columns, Line, Row } from "../../protocol";
import { Listing } from "../Listing";
import { Notice } from "../parts";
import type { PairProps } from "./ComparisonView";

export function PairedText({ ask, stop, selection, select }: PairProps) {
  const { value, fresh, trouble } = useAnswer(ask, "paired_text", { stop });
  const rows = useMemo(() => value && interleaved(value), [value]);
  return (
    <div class="view paired-text" aria-busy={!fresh}>
      {rows && (
        <Listing
          first={rows}
          fill={async (gap) => interleaved(await ask("paired_text", { stop, gap }))}
          lit={selection === null ? [] : [selection]}
          select={select}
        />
      )}
      <Notice text={trouble} />
    </div>
  );
}

/** The style sheet sets lines two abreast, and a gap across both columns. */
function interleaved({ first, second }: Columns): Row[] {
  return first.flatMap((row, at): Row[] => ("tokens" in row ? [row, second[at] as Line] : [row]));
}

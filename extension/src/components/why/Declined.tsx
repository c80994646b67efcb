// What the rules of the pass on show said of the ops that they left alone.

import type { DeclinedGroup } from "../../protocol";
import { Prose } from "../parts";

export function Declined({ groups, select }: { groups: DeclinedGroup[]; select: (op: number) => void }) {
  if (groups.length === 0) return null;
  return (
    <details class="declined" open={groups.length <= 3}>
      <summary>Left alone</summary>
      {groups.map(({ rule, reason, count, op }) => (
        <p key={`${rule} ${reason}`}>
          <button class="link" title="Select the first op that it said this of" onClick={() => select(op)}>
            {rule}
          </button>{" "}
          <span class="muted">×{count.toLocaleString("en")}</span>
          <br />
          <Prose text={reason} />
        </p>
      ))}
    </details>
  );
}

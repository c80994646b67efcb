// Says that the trace on show is a branch, or has one, or is one of two that were compared.

import { useContext } from "preact/hooks";
import type { Destination } from "../../protocol";
import { SessionContext } from "../../session";
import type { ViewProps } from "../Explorer";
import { CopyCell } from "./CopyCell";

export function BranchBar({ ask, update }: ViewProps) {
  const { fork, has_branch, compared_as } = useContext(SessionContext)?.standing ?? {};
  if (!fork && !has_branch && !compared_as) return null;
  const link = (to: Destination, text: string) => (
    <button class="link" onClick={() => void ask("go", { to })}>
      {text}
    </button>
  );
  const showEdit = (step: number) =>
    update({ step, depth: "passes", rewrite: null, since: null, tab: "text" });
  return (
    <div class={fork ? "branch-bar is-branch" : "branch-bar"} role="region" aria-label="Trace on show">
      <b>{fork ? "Branch" : has_branch ? "Original" : compared_as}</b>
      <span>
        {fork && (
          <>
            edited after step {fork.step}, <code>{fork.name}</code>
          </>
        )}
      </span>
      {fork && (
        <>
          <button class="link" onClick={() => showEdit(fork.step + 1)}>
            Show the edit
          </button>
          <CopyCell cell={() => ask("edit_cell", {})} />
        </>
      )}
      {compared_as
        ? link("comparison", "Back to the comparison")
        : fork && link("comparison with original", "Compare")}
      {has_branch && link("branch", "Go to the branch")}
      {fork && link("original", "Back to the original")}
    </div>
  );
}

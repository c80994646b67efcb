import { useEffect, useState } from "preact/hooks";
import { copy } from "../../download";

const CONFIRMATION_MS = 2000;

/** Copies an edit as Python that makes the same branch. */
export function CopyCell({ cell }: { cell: () => Promise<string> }) {
  const [outcome, setOutcome] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(undefined), CONFIRMATION_MS);
    return () => clearTimeout(timer);
  }, [outcome]);
  const onClick = () =>
    void cell()
      .then((text) => copy(text, "edit.py"))
      .then(
        (isCopied) => setOutcome(isCopied ? "Copied" : "Saved as edit.py"),
        () => setOutcome("Could not copy"),
      );
  return (
    <button class="link" title="Python that makes this branch again" onClick={onClick}>
      {outcome ?? "Copy as cell"}
    </button>
  );
}

// What a reader of another compiler's dump must know: that the marks are guesses, and what was skipped.

import { counted } from "../parts";

export function DumpNote({ skipped }: { skipped: string[] }) {
  return (
    <div class="dump-note" role="note">
      <span>Read from a dump. Which op became which is inferred from structure and location.</span>
      {skipped.length > 0 && (
        <details>
          <summary>{counted(skipped.length, "note")} on what was skipped</summary>
          {skipped.map((sentence) => (
            <p key={sentence}>{sentence}</p>
          ))}
        </details>
      )}
    </div>
  );
}

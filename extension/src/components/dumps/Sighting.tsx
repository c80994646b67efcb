// Looks for the words in the search box in every step. That reads them all, so it waits to be asked.

import { useState } from "preact/hooks";
import { useLoaded } from "../../hooks";
import type { ViewProps } from "../Explorer";

export function Sighting({ text, ask, outline, stepper }: ViewProps & { text: string }) {
  const [asked, setAsked] = useState<string>();
  const isAsked = asked === text;
  const { value, fresh, trouble } = useLoaded(JSON.stringify({ text, isAsked }), async () =>
    isAsked ? ask("sighting", { text }) : null,
  );
  const link = (verb: string, step: number) => (
    <button class="link" onClick={() => stepper.go(step)}>
      {step === 0 ? "In the first step" : `${verb} at ${step}, ${outline.steps[step]?.name}`}
    </button>
  );
  const outcome = () => {
    if (!fresh || !value) return trouble ?? "Searching…";
    if (value.appears === null) return "No step has these whole words.";
    return (
      <>
        {link("Appears", value.appears)}
        {value.vanishes === null ? <span>Stays to the end</span> : link("Vanishes", value.vanishes)}
      </>
    );
  };
  return (
    <div class="sighting" aria-live="polite">
      {isAsked ? (
        outcome()
      ) : (
        <button class="link" onClick={() => setAsked(text)}>
          Search all steps
        </button>
      )}
    </div>
  );
}

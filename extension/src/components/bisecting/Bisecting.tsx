// The button that starts a bisection, and the banner that tells how it goes and what it found.

import type { ViewProps } from "../Explorer";

export function BisectButton({ ask, traits: { bisection } }: ViewProps) {
  const isRunning = bisection !== null && bisection.progress !== null;
  return (
    <button
      class="link bisect"
      title="Run the steps, and go to the first that changes the results"
      aria-disabled={isRunning}
      // A failure shows in the banner.
      onClick={() => isRunning || void ask("bisect", {}).catch(() => null)}
    >
      Bisect
    </button>
  );
}

export function BisectionBanner({ ask, traits, update }: ViewProps) {
  if (!traits.bisection) return null;
  const { headline, evidence, progress, place } = traits.bisection;
  const isThere =
    place?.step === traits.step && place.rewrite === traits.rewrite && place.selection === traits.selection;
  return (
    <section class={place ? "bisection found" : "bisection"} aria-label="Bisection">
      <header>
        {progress !== null && <progress value={progress} aria-label="Bisecting" />}
        <b role="status">{headline}</b>
        {place && !isThere && (
          <button class="link" onClick={() => update(place)}>
            Show where
          </button>
        )}
        {progress === null && (
          <button class="link" onClick={() => void ask("close_bisection", {}).catch(() => null)}>
            Close
          </button>
        )}
      </header>
      {evidence.length > 0 && (
        <dl>
          {evidence.map(([label, fact]) => (
            <>
              <dt>{label}</dt>
              <dd>{fact}</dd>
            </>
          ))}
        </dl>
      )}
    </section>
  );
}

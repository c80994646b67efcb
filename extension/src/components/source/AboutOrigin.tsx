// In the inspector: the layers that the selection came from, and the calls that made it.

import type { Origin } from "../../protocol";
import type { ViewProps } from "../Explorer";
import { counted, Tokens } from "../parts";

const MOST_LAYERS = 5;

export function AboutOrigin({ origin, ...props }: ViewProps & { origin: Origin }) {
  const { layers, stack } = origin;
  const { traits, line, pickLine, update } = props;
  if (layers.length === 0 && stack.length === 0) return null;
  const show = (index: number | null) => {
    if (index === null || traits.selection === null) return;
    pickLine(index, traits.selection);
    update({ tab: "source" });
  };
  return (
    <section class="origin">
      {layers.length > 0 && <h3>{layers.length > 1 ? "Layers" : "Layer"}</h3>}
      {layers.length > 0 && (
        <ul>
          {layers.slice(0, MOST_LAYERS).map((layer) => (
            <li key={layer}>{layer}</li>
          ))}
          {layers.length > MOST_LAYERS && (
            <li class="muted">and {counted(layers.length - MOST_LAYERS, "other")}</li>
          )}
        </ul>
      )}
      {stack.length > 0 && <h3>{stack.length > 1 ? "Call stack, innermost first" : "Written at"}</h3>}
      {stack.length > 0 && (
        <div class="stack">
          {stack.map(({ place, function: name, tokens, index }) => (
            <button disabled={index === null} aria-current={index === line} onClick={() => show(index)}>
              <code>
                <Tokens tokens={tokens} />
              </code>
              <span class="muted">{name ? `${place} in ${name}` : place}</span>
            </button>
          ))}
        </div>
      )}
    </section>
  );
}

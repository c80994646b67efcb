// What each compilation came to, and their run times on request.

import { useState } from "preact/hooks";
import type { Ask, Comparison } from "../../protocol";

interface Props {
  ask: Ask;
  comparison: Comparison;
  onTimed: () => void;
}

export function Figures({ ask, comparison: { labels, figures, remarks, can_time }, onTimed }: Props) {
  const [isTiming, setTiming] = useState(false);
  const [refusal, setRefusal] = useState<string>();
  const time = () => {
    setTiming(true);
    setRefusal(undefined);
    void ask("time_both", {})
      .then(onTimed, ({ message }: Error) => setRefusal(message))
      .finally(() => setTiming(false));
  };
  if (figures.length === 0 && remarks.length === 0 && !can_time) return null;
  return (
    <div class="outcome">
      <table aria-label="The finished programs">
        <tr>
          <td />
          {figures.map(([label]) => (
            <th key={label} scope="col">
              {label}
            </th>
          ))}
        </tr>
        {labels.map((name, side) => (
          <tr key={side}>
            <th scope="row">{name}</th>
            {figures.map(([label, values]) => (
              <td key={label} class={values[0] === values[1] ? "muted" : ""}>
                {values[side]}
              </td>
            ))}
          </tr>
        ))}
      </table>
      <p role="status">{refusal ?? remarks.join(" ")}</p>
      {can_time && (
        <button class="link" title="Call the two in turn for a second" disabled={isTiming} onClick={time}>
          {isTiming ? "Timing…" : "Time both"}
        </button>
      )}
    </div>
  );
}

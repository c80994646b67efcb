// The inspector's part about the selected op's tensors, and about the first NaN if the op made that.

import { useState } from "preact/hooks";
import type { NaNStory, ValueChoice, ValueDetails } from "../../protocol";
import type { ViewProps } from "../Explorer";
import { HeatMapView, HistogramView } from "./pictures";
import { useRun } from "./state";

export function AboutValues(props: ViewProps) {
  const { values, traits, stepper } = props;
  const [{ story }, { selection }] = [values, traits];
  if (!values.isOn || selection === null) return null;
  return (
    <>
      {story?.op === selection && story.step === stepper.moment.step && <Story story={story} />}
      <Tensors key={selection} {...props} selection={selection} />
    </>
  );
}

function Story({ story: { headline, source, operands, notes } }: { story: NaNStory }) {
  return (
    <section class="nan-story">
      <h2>{headline}</h2>
      {operands.length > 0 && <pre class="wrapped">{operands.join("\n")}</pre>}
      {notes.map((note) => (
        <p key={note}>{note}</p>
      ))}
      {source && <p class="muted">At {source}</p>}
    </section>
  );
}

function Tensors({ ask, stepper: { moment }, traits, selection }: ViewProps & { selection: number }) {
  const [choice, choose] = useState<ValueChoice>({});
  const query = { ...moment, ...choice, selection };
  // The last answer stays while the next is on its way, so that a slider is not pulled from under the pointer.
  const { latest, trouble } = useRun(JSON.stringify([query, traits.inputs]), () =>
    ask("value_details", query),
  );
  if (!latest) return null;
  const { choices, chosen, facts, histogram, heat_map, progress } = latest;
  const error = trouble ?? latest.error;
  return (
    <section class="tensors" aria-label="Values">
      <h3>Values</h3>
      {choices.length > 0 && (
        <select
          aria-label="Value"
          value={chosen}
          onChange={(e) => choose({ chosen: +e.currentTarget.value })}
        >
          {choices.map((name, index) => (
            <option key={index} value={index}>
              {name}
            </option>
          ))}
        </select>
      )}
      {choices.length === 0 && progress === null && <p class="muted">It gave no tensor in this run.</p>}
      <dl>{facts.map(([name, text]) => [<dt>{name}</dt>, <dd>{text}</dd>])}</dl>
      <Trips details={latest} choose={(trip) => choose({ ...choice, trip })} />
      {progress !== null && <progress value={progress} aria-label="Running" />}
      {error && <p class="muted">{error}</p>}
      {histogram && <HistogramView histogram={histogram} />}
      {heat_map && (
        <HeatMapView
          map={heat_map}
          slice={choice.slice?.length === heat_map.shape.length ? choice.slice : heat_map.slice}
          hasLanes={latest.has_lanes}
          choose={(slice) => choose({ ...choice, slice })}
        />
      )}
    </section>
  );
}

function Trips({ details, choose }: { details: ValueDetails; choose: (trip: number) => void }) {
  const { trips, trip, has_lanes } = details;
  if (trips < 2) return has_lanes ? <p class="muted">Over all workgroups and threads.</p> : null;
  return (
    <label class="muted">
      Those figures are over all {trips.toLocaleString("en")} trips
      {has_lanes && ", workgroups and threads"}. The pictures are of trip{" "}
      <input
        type="number"
        aria-label="Trip"
        min={0}
        max={trips - 1}
        value={trip}
        onKeyDown={(event) => event.stopPropagation()}
        onChange={({ currentTarget: { valueAsNumber } }) =>
          choose(Math.min(trips - 1, Math.max(0, Math.round(valueAsNumber) || 0)))
        }
      />
    </label>
  );
}

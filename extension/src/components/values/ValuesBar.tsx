// What the graph says of a run: a range on each node, and a line below about the run as a whole.

import { useContext, useEffect, useMemo, useState } from "preact/hooks";
import type { Placed, Scene } from "../../layout/scene";
import type { Moment, Node, StepValues, ValueLabel } from "../../protocol";
import type { ViewProps } from "../Explorer";
import { LabelsContext, useRun } from "./state";

/** The width of a character in a label's font. */
const ADVANCE = 5.72;
const PADDING = 4;

/** The values of the nodes in `scene`, which is the picture of `moment`. */
export function useStepValues({ ask, values, traits }: ViewProps, scene?: Scene, moment?: Moment) {
  const nodes = useMemo(
    () => Object.fromEntries(scene?.nodes.map(({ node }) => [node.id, hiddenBy(node)]) ?? []),
    [scene],
  );
  const key = values.isOn && moment ? JSON.stringify([moment, nodes, traits.inputs]) : null;
  return useRun(key, () => ask("values", { ...(moment as Moment), nodes }));
}

function hiddenBy({ op, body, contents, ends, repeats }: Node): number[] {
  if (!contents || (body && repeats === 1)) return [];
  return op === null ? ends : [op, op];
}

/** They lie over the edges and take no room in the layout, so nothing moves when they come. */
export function ValueTags({ scene }: { scene: Scene }) {
  const labels = useContext(LabelsContext);
  return (
    <g class="value-tags">
      {scene.nodes.map((placed) => {
        const label = labels[placed.node.id];
        return label && <ValueTag key={placed.node.id} {...{ placed, label }} />;
      })}
    </g>
  );
}

/** It hangs from the node's lower edge, where the value leaves. */
function ValueTag({ placed: { node, x, y, width, height }, label }: { placed: Placed; label: ValueLabel }) {
  const extent = (text: string) => (text ? text.length * ADVANCE + 2 * PADDING : 0);
  const [range, flag] = [extent(label.range), extent(label.flag)];
  const left = Math.max(width - range - flag - 4, Math.min(4, (width - range - flag) / 2));
  return (
    <g
      class="value-tag"
      data-of={node.id}
      data-flag={label.flag}
      transform={`translate(${x + left} ${y + height - 3})`}
    >
      <title>{label.hint}</title>
      <rect width={range + flag} height={13} rx={4} />
      <text x={PADDING} y={9.8}>
        {label.range}
      </text>
      {label.flag && (
        <g class="flag" transform={`translate(${range} 0)`}>
          <rect width={flag} height={13} rx={4} />
          <text x={PADDING} y={9.8}>
            {label.flag}
          </text>
        </g>
      )}
    </g>
  );
}

type Props = ViewProps & { run: { current?: StepValues; latest?: StepValues; trouble: string | null } };

export function ValuesBar({ run: { current, latest, trouble }, ...props }: Props) {
  const error = trouble ?? current?.error;
  return (
    <div class="values-bar">
      <p>
        <span title="To give others: explorer.show_values(x, …)">
          {latest ? `Values of ${latest.inputs}` : "Values"}
        </span>
        {current && current.progress !== null && <progress value={current.progress} aria-label="Running" />}
        {current?.has_nan ? (
          <FirstNaN key={JSON.stringify([props.stepper.moment, props.traits.inputs])} {...props} />
        ) : (
          current?.progress === null && <span>{current.error ? "No NaN so far" : "No NaN"}</span>
        )}
      </p>
      {error && <pre role="alert">{error}</pre>}
    </div>
  );
}

function FirstNaN({ ask, stepper: { moment }, update, values: { setStory } }: ViewProps) {
  const [isAsked, setAsked] = useState(false);
  const { current: story, trouble } = useRun(isAsked ? "asked" : null, () => ask("first_nan", moment));
  const isOver = story?.progress === null;
  useEffect(() => {
    if (!story || story.op === null) return;
    setStory({ ...story, step: moment.step });
    setAsked(false);
    update({ selection: story.op, tab: "source" });
  }, [story, setStory, update, moment.step]);
  if (trouble) return <span>{trouble}</span>;
  if (isOver && story.op === null) return <span>{story.error ?? story.headline}</span>;
  if (isAsked) return <progress value={story?.progress ?? 0} aria-label="Looking for the first NaN" />;
  return (
    <button class="link" onClick={() => setAsked(true)}>
      Where did the first NaN come from?
    </button>
  );
}

// A scene as SVG. Fill says what kind of op a node is, or how long it took;
// outline and badge say what the pass did to it.

import { caption, COUNT_WIDTH, FONTS, plain } from "../layout/label";
import { type Placed, type Scene, STACK_DEPTH } from "../layout/scene";
import type { Node } from "../protocol";
import { deviceColour } from "./Legend";
import { ValueTags } from "./values/ValuesBar";
import { useIsPartner } from "./why/pairing";

export interface Actions {
  select: (op: number | null) => void;
  /** Folds or unfolds a box. */
  toggle: (node: Node) => void;
  /** Lays a stack's layers out one by one, or stacks them again. Only a kernel can. */
  unstack?: (node: Node) => void;
}

interface Props {
  scene: Scene;
  /** What the ids of its elements start with. */
  name: string;
  selection: number | null;
  actions: Actions;
}

/** Each badge's sign, drawn around the origin. */
const SIGNS = {
  added: "M-3 0h6M0-3v6",
  removed: "M-3 0h6",
  changed: "M0-3 3 2.2h-6z",
  replaced: "M-3 0h5.6M.4-2.4 2.8 0 .4 2.4",
};

export function Drawing({ scene, name, selection, actions }: Props) {
  const isSelected = ({ lit, op }: Node) => lit || (selection !== null && op === selection);
  const selected = new Set(scene.nodes.flatMap(({ node }) => (isSelected(node) ? [node.id] : [])));
  return (
    <>
      <g class="nodes">
        {scene.nodes.map((placed) => (
          <Box key={placed.node.id} {...{ placed, name, actions }} selected={selected.has(placed.node.id)} />
        ))}
      </g>
      <g class="wires" aria-hidden="true">
        {scene.wires.map(({ source, target, kind, shaft, head, x, y }) => (
          <g
            key={`${source} ${target}`}
            class={`edge ${kind} ${selected.has(source) || selected.has(target) ? "selected" : ""}`}
            transform={`translate(${x} ${y})`}
          >
            <path class="shaft" d={shaft} />
            <path class="head" d={head} />
          </g>
        ))}
      </g>
      <ValueTags scene={scene} />
      <g class="leaving" />
    </>
  );
}

function Box({
  placed,
  name,
  selected,
  actions,
}: Pick<Props, "name" | "actions"> & { placed: Placed; selected: boolean }) {
  const { node, label, boxes, x, y, width, height } = placed;
  const isPartner = useIsPartner(node.op);
  const isOp = node.kind !== "group";
  const classes = [
    "node",
    node.kind,
    node.mark,
    node.body && "open",
    selected && "selected",
    isPartner && "partner",
  ];
  const depths = node.repeats > 1 ? [STACK_DEPTH, STACK_DEPTH / 2] : [];
  return (
    <g
      id={`${name}-${node.id}`}
      class={classes.filter(Boolean).join(" ")}
      data-node={node.id}
      data-family={node.family}
      data-device={deviceColour(node)}
      style={node.heat === null ? undefined : { "--heat": node.heat }}
      transform={`translate(${x} ${y})`}
      role="treeitem"
      aria-label={spoken(node)}
      aria-level={boxes.length + 1}
      aria-selected={selected}
      aria-expanded={node.contents ? Boolean(node.body) : undefined}
      onClick={only(() => (isOp ? actions.select(node.op) : actions.toggle(node)))}
    >
      {depths.map((depth) => (
        <rect key={depth} class="sheet" x={depth} y={depth} width={width} height={height} rx={7} />
      ))}
      <rect class="card" width={width} height={height} rx={node.kind === "argument" ? 11.5 : 7} />
      {label.phrases.map(({ role, tokens, x, y }) => (
        <text class={role} x={x} y={y} style={{ font: FONTS[role] }}>
          {tokens.map(([text, style]) => (style ? <tspan class={style}>{text}</tspan> : text))}
        </text>
      ))}
      {node.contents && <Toggle node={node} act={() => actions.toggle(node)} />}
      {node.repeats > 1 && <Count placed={placed} act={actions.unstack} />}
      <Badge node={node} x={width} />
    </g>
  );
}

/** A handler that keeps its event from the boxes around. */
function only(act: () => void) {
  return (event: Event) => {
    event.stopPropagation();
    act();
  };
}

function spoken(node: Node): string {
  const changes = node.changes.map(
    ({ name, old, new: now }) => `${name} from ${old || "none"} to ${now || "none"}`,
  );
  const repeats = node.repeats > 1 && `${node.repeats} times`;
  const parts = [
    plain(node.title),
    caption(node),
    repeats,
    node.mark,
    node.note,
    ...changes,
    node.heat_label,
  ];
  return parts.filter(Boolean).join(", ");
}

function Toggle({ node, act }: { node: Node; act: () => void }) {
  return (
    <g
      class="toggle"
      role="button"
      tabindex={-1}
      aria-label={node.body ? "Fold" : "Unfold"}
      onClick={only(act)}
      onKeyDown={(event) => event.key === "Enter" && only(act)(event)}
    >
      <rect class="target" x={3} y={2} width={19} height={19} rx={5} />
      <path d={node.body ? "M9 9.8l3.5 3.5 3.5-3.5" : "M11 8l3.5 3.5-3.5 3.5"} />
    </g>
  );
}

function Count({ placed: { node, width }, act }: { placed: Placed; act: Actions["unstack"] }) {
  const pill = COUNT_WIDTH - 6;
  return (
    <g
      class="count"
      role={act && "button"}
      aria-label={act && `Spread out or stack the ${node.repeats} repeats`}
      transform={`translate(${width - pill - 10} 4)`}
      onClick={act && only(() => act(node))}
    >
      <rect width={pill} height={16} rx={8} />
      <text x={pill / 2} y={11.8}>
        ×{node.repeats}
      </text>
    </g>
  );
}

/** The op's mark, or a dot if a folded box hides changes. It sits on the side, clear of arrowheads. */
function Badge({ node, x }: { node: Node; x: number }) {
  const transform = `translate(${x} 11.5)`;
  if (node.mark) {
    return (
      <g class="badge" transform={transform}>
        <circle r={6.5} />
        <path d={SIGNS[node.mark]} />
      </g>
    );
  }
  if (node.body || !node.contents?.changes) return null;
  return <circle class="hidden-changes" transform={transform} r={4.5} />;
}

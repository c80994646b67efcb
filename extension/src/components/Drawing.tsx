// A scene as SVG. Fill says what kind of op a node is; outline and badge say what the pass did to it.

import { caption, FONTS, LINE_HEIGHT, PADDING, type Placed, type Scene, TOGGLE_WIDTH } from "../layout/scene";
import type { Node } from "../protocol";
import { SIGNS } from "./parts";

interface Handlers {
  selection: number | null;
  select: (op: number | null) => void;
  toggle: (node: Node) => void;
}

export function Drawing({ scene, ...handlers }: Handlers & { scene: Scene }) {
  const { selection } = handlers;
  const isSelected = ({ lit, op }: Node) => selection !== null && (lit || op === selection);
  const selected = new Set(scene.nodes.flatMap(({ node }) => (isSelected(node) ? [node.id] : [])));
  return (
    <>
      {scene.edges.map(({ source, target, kind, path }) => (
        <path
          key={`${source} ${target}`}
          class={`edge ${kind} ${selected.has(source) || selected.has(target) ? "selected" : ""}`}
          d={path}
        />
      ))}
      {scene.nodes.map((placed) => (
        <Box key={placed.node.id} placed={placed} selected={selected.has(placed.node.id)} {...handlers} />
      ))}
    </>
  );
}

function Box({ placed, selected, ...handlers }: Handlers & { placed: Placed; selected: boolean }) {
  const { node, x, y, width, height, inner } = placed;
  const classes = ["node", node.kind, node.mark, inner && "open", selected && "selected"];
  const onClick = (event: Event) => {
    event.stopPropagation();
    if (node.kind === "group") handlers.toggle(node);
    else handlers.select(node.op);
  };
  return (
    <g
      class={classes.filter(Boolean).join(" ")}
      data-family={node.family}
      transform={`translate(${x} ${y})`}
      onClick={onClick}
    >
      {node.contents && !inner && <rect class="pile" x={3} y={3} width={width} height={height} rx={6} />}
      <rect width={width} height={height} rx={node.kind === "argument" ? height / 2 : 6} />
      <Label node={node} />
      {node.contents && <Toggle node={node} toggle={handlers.toggle} />}
      <Badge node={node} x={width} y={Math.min(height / 2, 27)} />
      {inner && (
        <g transform={`translate(${inner.x} ${inner.y})`}>
          <Drawing scene={inner} {...handlers} />
        </g>
      )}
    </g>
  );
}

function Label({ node }: { node: Node }) {
  const title = node.title.map(([text, style]) => <tspan class={style}>{text}</tspan>);
  if (node.kind === "argument") {
    return (
      <text x={PADDING} y={15} style={{ font: FONTS.title }}>
        {title}
        <tspan class="caption" dx={6} style={{ font: FONTS.caption }}>
          {node.caption}
        </tspan>
      </text>
    );
  }
  const x = PADDING + (node.contents ? TOGGLE_WIDTH : 0);
  const lines = Object.entries({ caption: caption(node), note: node.note }).filter(([, text]) => text);
  return (
    <>
      <text class="title" x={x} y={16.5} style={{ font: FONTS.title }}>
        {title}
      </text>
      {lines.map(([role, text], index) => (
        <text
          key={role}
          class={role}
          x={x}
          y={16.5 + LINE_HEIGHT * (index + 1)}
          style={{ font: FONTS.caption }}
        >
          {text}
        </text>
      ))}
    </>
  );
}

function Toggle({ node, toggle }: Pick<Handlers, "toggle"> & { node: Node }) {
  const act = (event: Event) => {
    event.stopPropagation();
    toggle(node);
  };
  return (
    <g
      class="toggle"
      role="button"
      tabindex={0}
      aria-label={node.body ? "Fold" : "Unfold"}
      onClick={act}
      onKeyDown={(event) => event.key === "Enter" && act(event)}
    >
      <rect x={3} y={2} width={21} height={21} rx={4} />
      <path d={node.body ? "M10 10.5l4 4 4-4" : "M12 8.5l4 4-4 4"} />
    </g>
  );
}

/** The op's mark, or a dot if a folded box hides changes. It sits on the side, clear of arrowheads. */
function Badge({ node, x, y }: { node: Node; x: number; y: number }) {
  if (node.mark) {
    return (
      <g class="badge" transform={`translate(${x} ${y})`}>
        <circle r={6.5} />
        <text y={3.3}>{SIGNS[node.mark]}</text>
      </g>
    );
  }
  if (node.body || !node.contents?.changes) return null;
  return (
    <circle class="hidden-changes" cx={x} cy={y} r={4.5}>
      <title>Changes inside: {node.contents.changes}</title>
    </circle>
  );
}

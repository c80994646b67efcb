// What a node is, in plain words, beside the node that the pointer or the keyboard is on.

import { useLayoutEffect, useRef } from "preact/hooks";
import { clamp } from "../layout/geometry";
import { changeTokens } from "../layout/label";
import type { Node } from "../protocol";
import { Prose, Tokens } from "./parts";

const GAP = 6;

/** `area` finds the node on the page. */
export function Hint({ node, area }: { node: Node; area: () => DOMRect }) {
  const card = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const room = card.current?.offsetParent?.getBoundingClientRect();
    if (!card.current || !room) return;
    const { offsetWidth, offsetHeight, style } = card.current;
    const { left, top, bottom } = area();
    const y = bottom + GAP + offsetHeight < room.bottom ? bottom + GAP : top - GAP - offsetHeight;
    style.left = `${clamp(left - room.left, GAP, room.width - offsetWidth - GAP)}px`;
    style.top = `${Math.max(GAP, y - room.top)}px`;
  });

  const hidden = node.body ? 0 : (node.contents?.changes ?? 0);
  const facts = [
    node.mark === "replaced" || node.changes.length === 0 ? node.note : "",
    node.heat_label,
    hidden > 0 ? `${hidden.toLocaleString("en")} ${hidden === 1 ? "change" : "changes"} inside` : "",
  ].filter(Boolean);
  if (!node.hint && facts.length + node.changes.length === 0) return null;
  return (
    <div class="hint" role="tooltip" ref={card}>
      {node.hint && (
        <p>
          <Prose text={node.hint} />
        </p>
      )}
      {facts.map((fact) => (
        <p class="fact">{fact}</p>
      ))}
      {node.changes.map((change) => (
        <p class="fact">
          <Tokens tokens={changeTokens(change)} />
        </p>
      ))}
    </div>
  );
}

// Where an arrow key leads from a node.

import { face, type Placed, type Scene } from "./scene";

export const DIRECTIONS: Record<string, [x: number, y: number]> = {
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
};

/** Up and down follow an edge if there is one. Otherwise it is the nearest node that way. */
export function neighbour(scene: Scene, from: Placed, [x, y]: [number, number]): Placed | undefined {
  const { id, body } = from.node;
  const joined = new Set(
    scene.wires.flatMap(({ source, target }) => (source === id ? target : target === id ? source : [])),
  );
  const start = face(from);
  const ahead = scene.nodes.flatMap((placed) => {
    const end = face(placed);
    const [across, down] = [end.x + end.width / 2 - start.x - start.width / 2, end.y - start.y];
    const [along, aside] = x ? [across * x, 4 * Math.abs(down)] : [down * y, Math.abs(across) / 4];
    return along > (x ? start.width / 2 : start.height / 2) ? [{ placed, distance: along + aside }] : [];
  });
  ahead.sort((a, b) => a.distance - b.distance);
  const isWanted = ({ node, boxes }: Placed) =>
    y > 0 && body ? boxes.at(-1)?.id === id : y !== 0 && joined.has(node.id);
  return (ahead.find(({ placed }) => isWanted(placed)) ?? ahead[0])?.placed;
}

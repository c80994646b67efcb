// Turns a nested graph into a scene: a rectangle for each node and a path for each edge.
//
// Each open box is arranged on its own, innermost first, and is then one rectangle to its parent, so no
// layout is large. A scene is made with the last one in view: a box whose contents have the same shape keeps
// its arrangement, and in any other each node asks for the place that it, or what it replaces, had there.

import type { Edge, Graph, Node } from "../protocol";
import { arrange, type Arrangement, type Item } from "./arrange";
import { groupBy, median, type Point, type Rectangle, type Size, sum } from "./geometry";
import { type Label, labelOf, PADDING } from "./label";
import type { Route } from "./routes";
import type { Link } from "./rows";

export interface Placed extends Rectangle {
  node: Node;
  label: Label;
  /** The open boxes around it, outermost first. */
  boxes: Node[];
  lanes: number[];
}

/** An edge, whose route is relative to the point. */
export type Wire = Edge & Route & Point;

export interface Scene extends Size {
  /** In the order of the program, so each box comes before its contents. */
  nodes: Placed[];
  byId: Map<string, Placed>;
  wires: Wire[];
  /** By the sizes and links that they were made for. */
  arrangements: Map<string, Arrangement>;
}

/** The inside of a box, before it is known where the box goes. */
interface Level {
  graph: Graph;
  members: Member[];
  arrangement: Arrangement;
}

type Member = Item & { node: Node; label: Label; inner?: Level };

/** How far the sheets of a stack stick out, to the right and below. */
export const STACK_DEPTH = 6;

export async function layOut(graph: Graph, last?: Scene): Promise<Scene> {
  const arrangements = new Map<string, Arrangement>();
  const formerly = counterparts(last);

  const measure = async (node: Node, former: Placed[]): Promise<Member> => {
    const centres = former.map(({ x, width }) => x + width / 2);
    const old = {
      oldX: former.length ? sum(centres) / former.length : undefined,
      oldLanes: former[0]?.lanes,
    };
    if (!node.body) {
      const label = labelOf(node, node.kind === "argument" || node.layer ? Infinity : 0);
      return { node, label, width: label.width, height: label.height, overhang: label.overhang, ...old };
    }
    const inner = await level(node.body);
    const label = labelOf(node, inner.arrangement.width + 2 * PADDING);
    const width = Math.max(label.width, inner.arrangement.width + 2 * PADDING);
    const height = label.height + 2 + inner.arrangement.height + PADDING;
    return { node, label, inner, width, height, overhang: 0, ...old, oldX: oldCentre(inner) ?? old.oldX };
  };
  const level = async (graph: Graph): Promise<Level> => {
    // Of several successors the last gives the result, so that one has the old place and the rest gather round.
    const owners = new Map(graph.nodes.flatMap((node) => formerly(node).map((then) => [then, node])));
    const inherited = (node: Node) =>
      formerly(node).filter((then) => owners.get(then) === node || then.node.id === node.id);
    const members = await Promise.all(graph.nodes.map((node) => measure(node, inherited(node))));
    const indices = new Map(graph.nodes.map((node, index) => [node.id, index]));
    const links = graph.edges.map(({ source, target }) => [indices.get(source), indices.get(target)] as Link);
    const shape = `${members.map(({ width, height, overhang }) => [width, height, overhang]).join()} ${links.join()}`;
    const arrangement = last?.arrangements.get(shape) ?? (await arrange(members, links));
    arrangements.set(shape, arrangement);
    return { graph, members, arrangement };
  };

  const root = await level(graph);
  const { width, height } = root.arrangement;
  const scene: Scene = { width, height, nodes: [], byId: new Map(), wires: [], arrangements };
  flatten(root, { x: 0, y: 0 }, [], scene);
  return scene;
}

/**
 * Finds what a node corresponds to in another scene: itself, or else what it replaced,
 * or else, when that scene is of a later step, what replaced it.
 */
export function counterparts(other?: Scene): (node: Node) => Placed[] {
  const claims = other?.nodes.flatMap((heir) => heir.node.was.map((id) => ({ id, heir }))) ?? [];
  const heirs = groupBy(claims, ({ id }) => id);
  return ({ id, was }) => {
    const itself = other?.byId.get(id);
    if (itself) return [itself];
    const replaced = was.flatMap((each) => other?.byId.get(each) ?? []);
    return replaced.length > 0 ? replaced : (heirs.get(id)?.map(({ heir }) => heir) ?? []);
  };
}

/** Where the centre of a box should be for its contents to stay where they were. */
function oldCentre({ members, arrangement: { corners, width } }: Level): number | undefined {
  return median(
    members.flatMap((member, index) =>
      member.oldX === undefined ? [] : member.oldX - (corners[index]?.x ?? 0) + (width - member.width) / 2,
    ),
  );
}

function flatten({ graph, members, arrangement }: Level, origin: Point, boxes: Node[], scene: Scene): void {
  members.forEach(({ node, label, inner, width, height }, index) => {
    const corner = arrangement.corners[index] as Point;
    const [x, y] = [origin.x + corner.x, origin.y + corner.y];
    const lanes = arrangement.lanes[index]?.map((lane) => origin.x + lane) ?? [];
    const placed = { node, label, boxes, lanes, x, y, width, height };
    scene.nodes.push(placed);
    scene.byId.set(node.id, placed);
    if (!inner) return;
    const start = { x: x + (width - inner.arrangement.width) / 2, y: y + label.height + 2 };
    flatten(inner, start, [...boxes, node], scene);
  });
  graph.edges.forEach((edge, index) => {
    scene.wires.push({ ...edge, ...(arrangement.routes[index] as Route), ...origin });
  });
}

/** The part of a node that says what it is: all of it, or the title of an open box. */
export function face(placed: Placed): Rectangle {
  const { x, y, label, node } = placed;
  return node.body ? { x, y, width: Math.min(label.width, 240), height: label.height } : placed;
}

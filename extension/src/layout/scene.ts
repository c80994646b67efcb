// Turns a nested graph into a scene: a rectangle for each node and a path for each edge.
//
// Each open box is arranged on its own, innermost first, and is then one rectangle to its parent.
// So no layout is large, and a box whose contents did not change keeps its arrangement.

import type { Edge, Graph, Node } from "../protocol";
import { arrange, type Link, type Point, type Size } from "./arrange";

export type Rectangle = Point & Size;

export interface Placed extends Rectangle {
  node: Node;
  /** The contents of an open box, and where they start within it. */
  inner: (Scene & Point) | null;
}

export interface Scene extends Size {
  nodes: Placed[];
  edges: (Edge & { path: string })[];
  stacked: boolean;
}

export const MONO = 'ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';
export const SANS = '-apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif';
export const FONTS = { title: `12px ${MONO}`, caption: `11px ${SANS}` };
export const PADDING = 10;
export const LINE_HEIGHT = 15;
/** The room that the fold control takes, to the left of a box's title. */
export const TOGGLE_WIDTH = 16;

const ruler = new OffscreenCanvas(0, 0).getContext("2d");

function textWidth(text: string, font: string): number {
  if (!ruler) return 8 * text.length;
  ruler.font = font;
  return ruler.measureText(text).width;
}

export function caption({ caption, contents, body }: Node): string {
  if (!contents || body) return caption;
  const operations = `${contents.operations.toLocaleString("en")} op${contents.operations === 1 ? "" : "s"}`;
  return [caption, `${operations} folded`].filter(Boolean).join(" · ");
}

function labelSize(node: Node): Size {
  const title = textWidth(node.title.map(([text]) => text).join(""), FONTS.title);
  const captions = [caption(node), node.note].filter(Boolean).map((text) => textWidth(text, FONTS.caption));
  if (node.kind === "argument") {
    return { width: Math.ceil(title + (captions[0] ?? 0)) + 2 * PADDING + 6, height: 22 };
  }
  return {
    width: Math.ceil(Math.max(title, ...captions)) + 2 * PADDING + (node.contents ? TOGGLE_WIDTH : 0),
    height: LINE_HEIGHT * (1 + captions.length) + 9,
  };
}

async function measure(node: Node): Promise<Omit<Placed, "x" | "y">> {
  const label = labelSize(node);
  if (!node.body) return { node, ...label, inner: null };
  const scene = await layOut(node.body);
  const width = Math.max(label.width, scene.width + 2 * PADDING);
  const inner = { ...scene, x: (width - scene.width) / 2, y: label.height + 4 };
  return { node, width, height: inner.y + scene.height + PADDING, inner };
}

export async function layOut(graph: Graph): Promise<Scene> {
  const sized = await Promise.all(graph.nodes.map(measure));
  const indices = new Map(graph.nodes.map((node, index) => [node.id, index]));
  const links = graph.edges.map(({ source, target }) => [indices.get(source), indices.get(target)] as Link);
  const { width, height, corners, paths, stacked } = await arrange(sized, links);
  return {
    width,
    height,
    nodes: sized.map((item, index) => ({ ...item, x: 0, y: 0, ...corners[index] })),
    edges: graph.edges.map((edge, index) => ({ ...edge, path: paths[index] ?? "" })),
    stacked: stacked || sized.some(({ inner }) => inner?.stacked),
  };
}

/** The open boxes around a point, outermost first. */
export function boxesAround(scene: Scene, { x, y }: Point): Node[] {
  const holdsPoint = (box: Placed) =>
    x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
  return [...everyNode(scene)].filter((placed) => placed.inner && holdsPoint(placed)).map(({ node }) => node);
}

/** Every node of a scene, outermost first, in the coordinates of the whole. */
export function* everyNode(scene: Scene, origin: Point = { x: 0, y: 0 }): Generator<Placed> {
  for (const placed of scene.nodes) {
    const [x, y] = [origin.x + placed.x, origin.y + placed.y];
    yield { ...placed, x, y };
    if (placed.inner) yield* everyNode(placed.inner, { x: x + placed.inner.x, y: y + placed.inner.y });
  }
}

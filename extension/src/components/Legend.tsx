// Explains the colours and lines that are in the picture, and no others.

import type { Scene } from "../layout/scene";
import type { Node } from "../protocol";

const MARKS = { replaced: "became", added: "added", changed: "changed", removed: "removed" };
const EDGES = {
  memory: "needs its data",
  transfer: "changes device",
  order: "runs after",
  control: "branch",
};

const DEVICE_COLOURS = 4;

export const deviceColour = ({ device }: Node) => (device === null ? undefined : device % DEVICE_COLOURS);

export function Legend({ scenes, heat }: { scenes: Scene[]; heat: boolean }) {
  const nodes = scenes.flatMap((scene) => scene.nodes.map(({ node }) => node));
  const families = new Map(
    nodes
      .filter(({ family, mark }) => family && mark !== "removed")
      .map((node) => [node.family, deviceColour(node)]),
  );
  const present = new Set<string | null>([
    ...nodes.map(({ mark }) => mark),
    ...scenes.flatMap((scene) => scene.wires.map(({ kind }) => kind)),
  ]);
  const entries = (kind: string, words: Record<string, string>) =>
    Object.entries(words)
      .filter(([name]) => present.has(name))
      .map(([name, text]) => (
        <span key={name} class={`${kind} ${name}`}>
          {text}
        </span>
      ));
  return (
    <div class="legend">
      {heat && <span class="scale">time: little to most</span>}
      {entries("outline", MARKS)}
      {[...(heat ? [] : families)].sort().map(([family, device]) => (
        <span key={family} data-family={family} data-device={device}>
          {family}
        </span>
      ))}
      {entries("stroke", EDGES)}
    </div>
  );
}

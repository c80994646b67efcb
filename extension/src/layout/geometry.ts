// Points, rectangles, and the one way that things in a row are kept apart.

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Rectangle = Point & Size;

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Of two middle values it is the one nearer to zero, so that a step back shifts by as much as the step did. */
export function median(values: number[]): number | undefined {
  const middle = [...values].sort((a, b) => a - b).slice((values.length - 1) >> 1, (values.length >> 1) + 1);
  return middle.sort((a, b) => Math.abs(a) - Math.abs(b))[0];
}

export function overlap(a: Rectangle, b: Rectangle): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

/** Something in a row: where its centre would like to be, how much it cares, and the room that it needs. */
export interface Wish {
  x: number;
  weight: number;
  room: number;
}

/**
 * The centres, in the given order and without overlap, that are nearest to the wishes by least squares.
 * Neighbours that collide join into a block, which sits at their weighted mean (pooling adjacent violators).
 */
export function spread(wishes: Wish[]): number[] {
  const blocks: { slack: number; weight: number; offsets: number[] }[] = [];
  let used = 0;
  for (const { x, weight, room } of wishes) {
    let block = { slack: x - used - room / 2, weight, offsets: [used + room / 2] };
    used += room;
    for (let left = blocks.at(-1); left && left.slack > block.slack; left = blocks.at(-1)) {
      blocks.pop();
      const weight = left.weight + block.weight;
      const slack = (left.slack * left.weight + block.slack * block.weight) / weight;
      block = { slack, weight, offsets: [...left.offsets, ...block.offsets] };
    }
    blocks.push(block);
  }
  return blocks.flatMap(({ slack, offsets }) => offsets.map((offset) => slack + offset));
}

// The pictures that one explorer has shown. Each is laid out from the one before, and a step back
// finds the picture that was left exactly as it was.

import type { Graph } from "../protocol";
import { layOut, type Scene } from "./scene";

export interface Picture {
  scene: Scene;
  /** The left half of a side-by-side view. */
  before?: Scene;
}

const MOST_REMEMBERED = 24;

export class Pictures {
  /** The way to the picture on show, which is the last. */
  private path: (Picture & { key: string })[] = [];

  async next(key: string, graph: Graph, earlier?: Graph): Promise<Picture> {
    const isReturn = this.path.at(-2)?.key === key;
    if (isReturn) this.path.pop();
    const last = this.path.at(-1);
    const isSame = last?.key === key;
    const before = earlier && (await layOut(earlier, (isSame && last.before) || last?.scene));
    const scene = await layOut(graph, (!isSame && before) || last?.scene);
    if (isSame) this.path.pop();
    this.path = [...this.path.slice(-MOST_REMEMBERED), { key, scene, before }];
    return { scene, before };
  }
}

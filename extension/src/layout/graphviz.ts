// Runs Graphviz in one worker, which every explorer on the page shares.
// Some small graphs keep `dot` busy for minutes, so each has a time limit, enforced by ending the worker.

declare const WORKER_SOURCE: string;

const START_LIMIT_MS = 20_000;
const LAYOUT_LIMIT_MS = 2000;
const CACHE_SIZE = 300;

/** Most boxes are the same from one step to the next, and so is their DOT. */
const cache = new Map<string, Promise<string | null>>();
let queue: Promise<unknown> = Promise.resolve();
let worker: Worker | undefined;
let workerUrl: string | undefined;

/** The layout of `dot` in Graphviz's "plain" format, or null if Graphviz failed or ran out of time. */
export function runGraphviz(dot: string): Promise<string | null> {
  let result = cache.get(dot);
  if (!result) queue = result = queue.then(() => run(dot));
  cache.delete(dot);
  cache.set(dot, result);
  const [leastRecent] = cache.keys();
  if (cache.size > CACHE_SIZE && leastRecent) cache.delete(leastRecent);
  return result;
}

async function run(dot: string): Promise<string | null> {
  try {
    if (!worker) {
      workerUrl ??= URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" }));
      worker = new Worker(workerUrl);
      await nextMessage(worker, START_LIMIT_MS);
    }
    worker.postMessage(dot);
    return await nextMessage(worker, LAYOUT_LIMIT_MS);
  } catch {
    worker?.terminate();
    worker = undefined;
    return null;
  }
}

function nextMessage(from: Worker, limit: number): Promise<string> {
  let timer: number;
  return new Promise<string>((resolve, reject) => {
    timer = setTimeout(() => reject(new Error("Graphviz ran out of time")), limit);
    from.onmessage = ({ data }: MessageEvent<string>) => resolve(data);
    from.onerror = (event) => {
      event.preventDefault();
      reject(new Error(event.message));
    };
  }).finally(() => clearTimeout(timer));
}

// Graphviz loads, and warms up, while the kernel is making the first graph.
void runGraphviz("digraph { 0 -> 1 }");

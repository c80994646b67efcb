// Runs Graphviz in one worker, which every explorer on the page shares.
// Some small graphs keep `dot` busy for minutes, so each has a time limit, enforced by ending the worker.

const START_LIMIT_MS = 20_000;
const LAYOUT_LIMIT_MS = 2000;
const CACHE_SIZE = 300;

/** Most boxes are the same from one step to the next, and so is their DOT. */
const cache = new Map<string, Promise<string | null>>();
let queue: Promise<unknown> = Promise.resolve();
let worker: Worker | undefined;
let workerUrl: string | undefined;
let fetchWorker: (() => Promise<Blob>) | undefined;

/** Says how to get the worker's script. That is ten times the size of all the rest, so it comes later. */
export function supplyGraphviz(supplier: () => Promise<Blob>): void {
  fetchWorker = workerUrl ? undefined : supplier;
}

/** Starts the worker, so that the first step that needs it does not wait. */
export function warmGraphviz(): void {
  void runGraphviz("digraph { 0 -> 1 }");
}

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
      if (fetchWorker) workerUrl ??= URL.createObjectURL(await within(START_LIMIT_MS, fetchWorker()));
      fetchWorker = undefined;
      worker = new Worker(workerUrl ?? "");
      await within(START_LIMIT_MS, nextMessage(worker));
    }
    worker.postMessage(dot);
    return await within(LAYOUT_LIMIT_MS, nextMessage(worker));
  } catch {
    worker?.terminate();
    worker = undefined;
    return null;
  }
}

function nextMessage(from: Worker): Promise<string> {
  return new Promise((resolve, reject) => {
    from.onmessage = ({ data }: MessageEvent<string>) => resolve(data);
    from.onerror = (event) => {
      event.preventDefault();
      reject(new Error(event.message));
    };
  });
}

function within<Value>(limit: number, promise: Promise<Value>): Promise<Value> {
  let timer: number;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error("Graphviz ran out of time")), limit);
  });
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

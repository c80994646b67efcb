// Questions and answers over a widget's custom messages.

import type { AnyModel } from "@anywidget/types";

export type Question = [name: string, query: object];

/** It has an answer or an error for each question. A built file comes as a buffer instead. */
interface Reply {
  id: string;
  outcomes: { answer?: unknown; error?: string }[];
}

export const KERNEL_GONE = "The kernel has stopped or restarted. To explore further, run this cell again.";

/** JupyterLab keeps a closed widget's last view, and with it any listener that is left on its signal. */
export function whenClosed(signal: AbortSignal, listener: () => void): void {
  signal.addEventListener("abort", listener, { once: true });
}

/** Sends a message, and says whether there was still a kernel to send it to. */
export function trySend(model: AnyModel, message: object): boolean {
  try {
    model.send(message);
    return true;
  } catch {
    return false;
  }
}

/** Every view of a widget hears every reply, so each message has a random id. */
export function exchange(model: AnyModel, message: object): Promise<[Reply, DataView[]]> {
  const id = Math.random().toString(36).slice(2);
  return new Promise((resolve, reject) => {
    if (!trySend(model, { id, ...message })) return reject(new Error(KERNEL_GONE));
    const listen = (reply: Reply, buffers: DataView[]) => {
      if (reply.id !== id) return;
      model.off("msg:custom", listen);
      resolve([reply, buffers]);
    };
    model.on("msg:custom", listen);
  });
}

export function answerOf({ outcomes }: Reply, index: number): unknown {
  const { answer, error } = outcomes[index] ?? {};
  if (error !== undefined) throw new Error(error);
  return answer;
}

/** One of the scripts that `build.mjs` makes. */
export async function fetchScript(model: AnyModel, script: "explorer" | "graphviz"): Promise<Blob> {
  const [, buffers] = await exchange(model, { script });
  return new Blob(buffers as BlobPart[], { type: "text/javascript" });
}

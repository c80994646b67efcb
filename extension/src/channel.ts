// Questions and answers over a widget's custom messages.

import type { AnyModel } from "@anywidget/types";

interface Reply {
  id: string;
  answer?: unknown;
  error?: string;
}

export const KERNEL_GONE = "The kernel has stopped or restarted. To explore further, run this cell again.";

/** Sends a message, and says whether there was still a kernel to send it to. */
export function trySend(model: AnyModel, message: object): boolean {
  try {
    model.send(message);
    return true;
  } catch {
    return false;
  }
}

/** Asks the kernel. Every view of a widget hears every reply, so each question has a random id. */
export function request<Answer>(model: AnyModel, name: string, query: object): Promise<Answer> {
  const id = Math.random().toString(36).slice(2);
  return new Promise((resolve, reject) => {
    const listen = (reply: Reply) => {
      if (reply.id !== id) return;
      model.off("msg:custom", listen);
      if (reply.error === undefined) resolve(reply.answer as Answer);
      else reject(new Error(reply.error));
    };
    model.on("msg:custom", listen);
    if (!trySend(model, { id, name, query })) listen({ id, error: KERNEL_GONE });
  });
}

interface Kernel {
  status: string;
  statusChanged?: Record<"connect" | "disconnect", (listener: () => void) => void>;
}

/** Only JupyterLab and Notebook tell of a restart. Elsewhere it shows when the next message fails. */
export function watchKernel(model: AnyModel, onGone: () => void, signal: AbortSignal): void {
  const kernel = (model.widget_manager as { kernel?: Kernel } | undefined)?.kernel;
  const listen = () => {
    if (/restarting|dead/.test(kernel?.status ?? "")) onGone();
  };
  kernel?.statusChanged?.connect(listen);
  signal.addEventListener("abort", () => kernel?.statusChanged?.disconnect(listen));
}

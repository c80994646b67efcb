// One explorer's line to its kernel.
//
// Each message makes the kernel report that it is busy and then idle, and JupyterLab redraw its toolbars and
// its icon for both. That costs more than most answers do, so messages are as few as can be.

import type { AnyModel } from "@anywidget/types";
import { answerOf, exchange, type Question, trySend, whenClosed } from "./channel";

/** A kernel that answered this recently is taken to be there. */
const TRUST_MS = 1000;

interface Session {
  status: string;
  statusChanged?: Record<"connect" | "disconnect", (listener: () => void) => void>;
}

export class Kernel {
  #batch: { questions: Question[]; reply: ReturnType<typeof exchange> } | undefined;
  #answeredAt = -Infinity;

  constructor(private readonly model: AnyModel) {}

  /** Questions that are asked together travel together. */
  readonly ask = async (...question: Question): Promise<unknown> => {
    const { questions, reply } = (this.#batch ??= this.#newBatch());
    const index = questions.push(question) - 1;
    const [answers] = await reply;
    this.#answeredAt = performance.now();
    return answerOf(answers, index);
  };

  isThere(): boolean {
    return performance.now() - this.#answeredAt < TRUST_MS || trySend(this.model, {});
  }

  /** Only JupyterLab and Notebook tell of a restart. Elsewhere it shows when the next message fails. */
  watch(onGone: () => void, signal: AbortSignal): void {
    const session = (this.model.widget_manager as { kernel?: Session } | undefined)?.kernel;
    const listen = () => {
      if (!/restarting|dead/.test(session?.status ?? "")) return;
      this.#answeredAt = -Infinity;
      onGone();
    };
    session?.statusChanged?.connect(listen);
    whenClosed(signal, () => session?.statusChanged?.disconnect(listen));
  }

  #newBatch() {
    const questions: Question[] = [];
    const reply = Promise.resolve().then(() => {
      this.#batch = undefined;
      return exchange(this.model, { questions });
    });
    return { questions, reply };
  }
}

// Questions and answers over a widget's custom messages.

import type { AnyModel } from "@anywidget/types";

interface Reply {
  id: string;
  answer?: unknown;
  error?: string;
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
    model.send({ id, name, query });
  });
}

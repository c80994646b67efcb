// The drafts of edits. The kernel gets a copy of each, so that they outlast the page.

import type { AnyModel } from "@anywidget/types";
import { whenClosed } from "./channel";
import type { Draft } from "./session";

/** A message for each key would keep the kernel's indicator flickering. */
const DELAY_MS = 400;

type ByKey = Record<string, Draft | undefined>;

export class Drafts {
  #unsent: ByKey = {};
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly model: AnyModel,
    signal: AbortSignal,
  ) {
    addEventListener("pagehide", this.#send);
    whenClosed(signal, () => {
      removeEventListener("pagehide", this.#send);
      this.#send();
    });
  }

  get(key: string): Draft | undefined {
    return this.#unsent[key] ?? this.#sent()[key];
  }

  set(key: string, draft: Draft): void {
    this.#unsent[key] = draft;
    this.#timer ??= setTimeout(this.#send, DELAY_MS);
  }

  #sent(): ByKey {
    return (this.model.get("_drafts") as ByKey | undefined) ?? {};
  }

  readonly #send = () => {
    if (this.#timer === undefined) return;
    clearTimeout(this.#timer);
    const all = { ...this.#sent(), ...this.#unsent };
    this.#timer = undefined;
    this.#unsent = {};
    this.model.set("_drafts", all);
    this.model.save_changes();
  };
}

// The bundle's entry point: puts an explorer into an element and ties it to a widget's model,
// or to the answers in a saved page.

import type { AnyModel } from "@anywidget/types";
import { render } from "preact";
import { archiveAsk, type Parts } from "./archive";
import { KERNEL_GONE, request, trySend } from "./channel";
import { Explorer } from "./components/Explorer";
import type { Ask, Traits } from "./protocol";

declare const STYLES: string;

const styles = new CSSStyleSheet();
styles.replaceSync(STYLES);

function attach(parent: HTMLElement): ShadowRoot {
  const host = document.createElement("div");
  host.className = "irexplorer";
  // JupyterLab would otherwise take the arrow keys to move between cells.
  host.dataset.lmSuppressShortcuts = "true";
  parent.replaceChildren(host);
  // A shadow root keeps the notebook's styles out, while its theme's variables still pass.
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [styles];
  return root;
}

export function mount(parent: HTMLElement, model: AnyModel<Traits>, signal: AbortSignal): void {
  const root = attach(parent);
  const ask: Ask = (name, query) => request(model, name, query);
  let notice: string | null = null;
  const update = (changes: Partial<Traits>) => {
    // Without a kernel no other step can be drawn, so the explorer stays on the picture that it has.
    if (!trySend(model, {})) {
      notice = KERNEL_GONE;
      return draw();
    }
    for (const [name, value] of Object.entries(changes)) model.set(name as keyof Traits, value);
    model.save_changes();
  };
  const draw = () => {
    const traits = { step: model.get("step"), tab: model.get("tab"), selection: model.get("selection") };
    render(<Explorer ask={ask} traits={traits} update={update} notice={notice} live />, root);
  };

  model.on("change", draw);
  signal.addEventListener("abort", () => {
    model.off("change", draw);
    render(null, root);
  });
  draw();
}

/** Fills a page of its own, and takes the keys at once. */
export async function mountPage(parent: HTMLElement, parts: Parts): Promise<void> {
  const root = attach(parent);
  root.host.classList.add("page");
  const ask = archiveAsk(parts);
  const { steps, error } = await ask("outline", {});
  let traits: Traits = { step: error ? steps.length - 1 : 0, tab: "graph", selection: null };
  const update = (changes: Partial<Traits>) => {
    traits = { ...traits, ...changes };
    render(<Explorer ask={ask} traits={traits} update={update} notice={null} live={false} />, root);
  };
  update({});
}

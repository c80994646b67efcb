// The bundle's entry point: puts an explorer into an element and ties it to a widget's model.

import type { AnyModel } from "@anywidget/types";
import { render } from "preact";
import { request } from "./channel";
import { Explorer } from "./components/Explorer";
import type { Ask, Traits } from "./protocol";

declare const STYLES: string;

const styles = new CSSStyleSheet();
styles.replaceSync(STYLES);

export function mount(parent: HTMLElement, model: AnyModel, signal: AbortSignal): void {
  const host = document.createElement("div");
  host.className = "irexplorer";
  // JupyterLab would otherwise take the arrow keys to move between cells.
  host.dataset.lmSuppressShortcuts = "true";
  parent.replaceChildren(host);
  // A shadow root keeps the notebook's styles out, while its theme's variables still pass.
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [styles];

  const ask: Ask = (name, query) => request(model, name, query);
  const update = (changes: Partial<Traits>) => {
    for (const [name, value] of Object.entries(changes)) model.set(name, value);
    model.save_changes();
  };
  const draw = () => {
    const traits = { step: 0, tab: "graph", selection: null } as Traits;
    for (const name of Object.keys(traits)) Object.assign(traits, { [name]: model.get(name) as unknown });
    render(<Explorer ask={ask} traits={traits} update={update} />, root);
  };

  model.on("change", draw);
  signal.addEventListener("abort", () => {
    model.off("change", draw);
    render(null, root);
  });
  draw();
}

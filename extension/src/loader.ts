// The widget's own module. anywidget sends it again for every widget and may save it in the notebook,
// so it is kept tiny: the explorer proper, with Graphviz inside, is fetched once a page and shared.

import type { AnyModel, RenderProps } from "@anywidget/types";
import { request } from "./channel";
import type { Traits } from "./protocol";

type Bundle = typeof import("./explorer");

const PATIENCE_MS = 3000;
const page = globalThis as { irexplorerBundles?: Map<string, Promise<Bundle>> };
const bundles = (page.irexplorerBundles ??= new Map<string, Promise<Bundle>>());

async function fetchBundle(model: AnyModel): Promise<Bundle> {
  const source = await request<string>(model, "bundle", {});
  const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  try {
    return (await import(url)) as Bundle;
  } finally {
    URL.revokeObjectURL(url);
  }
}

async function sharedBundle(model: AnyModel): Promise<Bundle> {
  const version = model.get("_bundle_version") as string;
  const pending = bundles.get(version);
  if (pending) {
    // The widget that asked first may belong to a kernel that will never answer.
    const timeout = new Promise<void>((resolve) => setTimeout(resolve, PATIENCE_MS));
    const bundle = await Promise.race([pending, timeout]);
    if (bundle) return bundle;
  }
  const fetched = fetchBundle(model);
  bundles.set(version, fetched);
  return fetched;
}

function render({ model, el, signal }: RenderProps): void {
  el.textContent = "The explorer is waiting for the kernel. If that has restarted, run this cell again.";
  // Not awaited: Jupyter would hold back the widgets that follow.
  sharedBundle(model).then(
    (bundle) => {
      if (!signal.aborted) bundle.mount(el, model as AnyModel<Traits>, signal);
    },
    (error: Error) => (el.textContent = error.message),
  );
}

export default { render };

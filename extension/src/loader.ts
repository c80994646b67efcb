// The widget's own module. anywidget sends it again for every widget and may save it in the notebook,
// so it is kept tiny: the explorer proper, with Graphviz inside, is fetched once a page and shared.

import type { AnyModel, RenderProps } from "@anywidget/types";
import { request, trySend } from "./channel";
import type { Outline } from "./protocol";

type Bundle = typeof import("./explorer");

const PATIENCE_MS = 3000;
// A cell that is moved loses its view, and gets a new one at once.
const GRACE_MS = 2000;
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

function show({ model, el, signal }: RenderProps): void {
  el.textContent = "The explorer is waiting for the kernel. If that has restarted, run this cell again.";
  // Not awaited: Jupyter would hold back the widgets that follow. Without a kernel no outline comes,
  // so the still picture stays.
  Promise.all([sharedBundle(model), request<Outline>(model, "outline", {})]).then(
    ([bundle, outline]) => {
      if (!signal.aborted) bundle.mount(el, model, outline, signal);
    },
    (error: Error) => (el.textContent = error.message),
  );
}

/** Tells the kernel when the widget's last view has gone, so that it can let go of the trace. */
export default function widget() {
  let views = 0;
  const render = (props: RenderProps) => {
    views++;
    props.signal.addEventListener("abort", () => {
      views--;
      setTimeout(() => views === 0 && trySend(props.model, { name: "unshown" }), GRACE_MS);
    });
    show(props);
  };
  return { render };
}

// The widget's own module. anywidget sends it again for every widget and may save it in the notebook,
// so it is kept tiny: the explorer proper is fetched once a page and shared.

import type { AnyModel, RenderProps } from "@anywidget/types";
import { answerOf, exchange, fetchScript, trySend } from "./channel";
import type { Outline } from "./protocol";

type Bundle = typeof import("./explorer");

// A cell that is moved loses its view, and gets a new one at once.
const GRACE_MS = 2000;
const page = globalThis as { irexplorerBundles?: Map<string, Promise<Bundle>> };
const bundles = (page.irexplorerBundles ??= new Map<string, Promise<Bundle>>());

async function importScript(script: Blob): Promise<Bundle> {
  const url = URL.createObjectURL(script);
  try {
    return (await import(url)) as Bundle;
  } finally {
    URL.revokeObjectURL(url);
  }
}

/**
 * A widget waits only for its own kernel, since another's may be busy or gone. So several may fetch the
 * script, but only the first to arrive is imported, and with it the page's one layout worker.
 */
async function sharedBundle(model: AnyModel): Promise<Bundle> {
  const version = model.get("_bundle_version") as string;
  if (!bundles.has(version)) {
    const script = await fetchScript(model, "explorer");
    if (!bundles.has(version)) bundles.set(version, importScript(script));
  }
  return bundles.get(version) as Promise<Bundle>;
}

async function fetchOutline(model: AnyModel): Promise<Outline> {
  const [reply] = await exchange(model, { questions: [["outline", {}]] });
  return answerOf(reply, 0) as Outline;
}

function show({ model, el }: RenderProps, signal: AbortSignal): void {
  el.textContent = "The explorer is waiting for the kernel. If that has restarted, run this cell again.";
  // Not awaited: Jupyter would hold back the widgets that follow. Without a kernel no outline comes,
  // so the still picture stays.
  Promise.all([sharedBundle(model), fetchOutline(model)]).then(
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
    // anywidget has a signal of its own to offer only since 0.11.
    const view = new AbortController();
    show(props, view.signal);
    return () => {
      view.abort();
      views--;
      setTimeout(() => views === 0 && trySend(props.model, { name: "unshown" }), GRACE_MS);
    };
  };
  return { render };
}

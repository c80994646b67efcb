// The bundle's entry point: puts an explorer into an element and ties it to a widget's model,
// or to the answers in a saved page.

import type { AnyModel } from "@anywidget/types";
import { render } from "preact";
import { Answers } from "./answers";
import { archiveAsk, type Parts, unpackScript } from "./archive";
import { fetchScript, KERNEL_GONE, type Question, whenClosed } from "./channel";
import { ComparisonView } from "./components/comparing/ComparisonView";
import { Explorer } from "./components/Explorer";
import { Drafts } from "./drafts";
import { Kernel } from "./kernel";
import { supplyGraphviz } from "./layout/graphviz";
import type { Outline, Standing, Traits } from "./protocol";
import { SessionContext } from "./session";

declare const STYLES: string;

const styles = new CSSStyleSheet();
styles.replaceSync(STYLES);

const DEFAULTS: Traits = {
  step: 0,
  depth: "passes",
  rewrite: null,
  since: null,
  within: null,
  tab: "graph",
  selection: null,
  partner: null,
  runs: 0,
  bisection: null,
  inputs: 0,
};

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

function traitsOf(model: AnyModel): Traits {
  const traits = Object.keys(DEFAULTS).map((name) => [name, model.get(name) as unknown]);
  const counts = { runs: model.get("_runs") as number, inputs: model.get("_inputs") as number };
  const bisection = model.get("_bisection") as Traits["bisection"];
  return { ...(Object.fromEntries(traits) as Traits), bisection, ...counts };
}

export function mount(parent: HTMLElement, model: AnyModel, first: Outline, signal: AbortSignal): void {
  const root = attach(parent);
  const kernel = new Kernel(model);
  const fetch = async (...question: Question) => {
    const answer = await kernel.ask(...question);
    // Of the kernels behind a page, the last to answer is the likeliest to be alive and idle.
    supplyGraphviz(() => fetchScript(model, "graphviz"));
    return answer;
  };
  const standingNow = () => model.get("_standing") as Standing;
  let shown = { outline: first, standing: standingNow(), answers: new Answers(fetch) };
  let awaited = shown.standing.edition;
  const drafts = new Drafts(model, signal);
  let notice: string | null = null;
  let isVisible = false;
  let isUpdating = false;

  const draw = () => {
    if (!isVisible || isUpdating) return;
    const { outline, standing, answers } = shown;
    if (standing.edition !== standingNow().edition) return void follow(standingNow()).catch(loseKernel);
    const hadKeys = root.activeElement !== null;
    render(
      <SessionContext value={{ standing, drafts }}>
        {standing.is_comparing ? (
          <ComparisonView ask={answers.ask} notice={notice} />
        ) : (
          <Explorer {...{ answers, outline, update, notice }} traits={traitsOf(model)} live />
        )}
      </SessionContext>,
      root,
    );
    if (hadKeys && !root.activeElement)
      root.querySelector<HTMLElement>(".explorer")?.focus({ preventScroll: true });
  };
  /** The kernel has moved to another trace. The last picture stays until that one's outline is here. */
  const follow = async (standing: Standing) => {
    if (awaited === standing.edition) return;
    awaited = standing.edition;
    const answers = new Answers(fetch);
    shown = { outline: await answers.ask("outline", {}), standing, answers };
    draw();
  };
  const loseKernel = () => {
    notice = KERNEL_GONE;
    draw();
  };
  const update = (changes: Partial<Traits>) => {
    // Without a kernel no other step can be drawn, so the explorer stays on the picture that it has.
    if (!kernel.isThere()) return loseKernel();
    // The model reports each trait by itself, and a half-made move must not be drawn.
    isUpdating = true;
    for (const [name, value] of Object.entries(changes)) model.set(name, value);
    isUpdating = false;
    draw();
    // After the questions that drawing has asked, which the reader is waiting for.
    queueMicrotask(() => model.save_changes());
  };

  const observer = new IntersectionObserver((entries) => {
    isVisible = entries.at(-1)?.isIntersecting ?? false;
    draw();
  });
  render(<div class="explorer" aria-busy />, root);
  observer.observe(root.host);
  model.on("change", draw);
  kernel.watch(loseKernel, signal);
  whenClosed(signal, () => {
    observer.disconnect();
    model.off("change", draw);
    render(null, root);
    // JupyterLab keeps a closed widget's last view, and would keep all of this with it.
    root.host.remove();
  });
}

/** Fills a page of its own, and takes the keys at once. */
export async function mountPage(parent: HTMLElement, parts: Parts): Promise<void> {
  const root = attach(parent);
  root.host.classList.add("page");
  supplyGraphviz(() => unpackScript(parts.graphviz ?? ""));
  const ask = archiveAsk(parts);
  const answers = new Answers((name, query) => ask(name, query as never));
  const outline = await ask("outline", {});
  let traits = DEFAULTS;
  const update = (changes: Partial<Traits>) => {
    traits = { ...traits, ...changes };
    render(<Explorer {...{ answers, outline, traits, update }} notice={null} live={false} />, root);
  };
  update(outline.opening);
}

// Answers the explorer's questions from a saved page, in place of a kernel. `irexplorer/views/page.py`
// writes the parts. Only what depends on the reader's choices is worked out here: folds and the selection.

import { follow, type Lineage, provenanceOf } from "./lineage";
import type {
  Answer,
  Ask,
  Folds,
  Gap,
  Graph,
  Node,
  OpDetails,
  Query,
  Requests,
  Row,
  Unit,
  Moment,
  StepDetails,
} from "./protocol";

/** Gzipped JSON in base 64, by name. */
export type Parts = Record<string, string>;
type Pages = Record<string, Row[]>;

interface SavedMoment {
  graph: Graph;
  insides: Record<string, Graph>;
  hidden: Record<string, number[]>;
  text: Pages;
  ops: Record<number, OpDetails>;
  /** For a single rewrite. */
  details?: StepDetails;
}

interface SavedUnit extends Unit {
  step: number;
  ops: number[];
}

const LEFT_OUT = "That was left out to keep this file small. The explorer in a notebook has all of it.";

export function archiveAsk(parts: Parts): Ask {
  const unpacked = new Map<string, Promise<unknown>>();
  const part = <Part>(name: string) => {
    if (!unpacked.has(name)) unpacked.set(name, inflated(parts[name] ?? "").json());
    return unpacked.get(name) as Promise<Part>;
  };
  const nameOf = ({ step, since }: Moment) => (since === undefined ? `${step}` : `${step} since ${since}`);
  const savedAt = async ({ step, since, rewrite }: Moment): Promise<SavedMoment> => {
    const name = `moment ${nameOf({ step, since })}`;
    if (rewrite === undefined) return name in parts || step === 0 ? part(name) : savedAt({ step: step - 1 });
    const saved = (await part<SavedMoment[]>(`rewrites ${step}`))[rewrite];
    if (!saved) throw new Error(LEFT_OUT);
    return saved;
  };
  /** Inside a pass, an op is still what it was before it, or already what it is after. */
  const opsAt = async (op: number | null, { step, rewrite, since }: Moment) => {
    if (op === null) {
      const isWholePass = rewrite === undefined && since === undefined;
      const handles = isWholePass ? (await part<StepDetails>(`details ${step}`)).handles : [];
      return new Set(handles.flatMap(({ ops }) => ops));
    }
    const found = follow(await part<Lineage>("lineage"), op);
    return new Set(found.slice(rewrite === undefined ? step : step - 1, step + 1).flat());
  };

  const questions: { [Name in keyof Requests]?: (query: Query<Name>) => Promise<Answer<Name>> } = {
    outline: () => part("outline"),
    step_details: async (moment) =>
      (moment.rewrite !== undefined && (await savedAt(moment)).details) || part(`details ${nameOf(moment)}`),
    op_details: async ({ op, ...moment }) => (await savedAt(moment)).ops[op] ?? null,
    provenance: async ({ selection, ...moment }) => {
      const { ops } = await savedAt(moment);
      return provenanceOf(await part("lineage"), selection, moment.step, (op) => op in ops);
    },
    graph: async ({ folds, selection, focus, ...moment }) =>
      fold(await savedAt(moment), folds, await opsAt(selection, moment), await opsAt(focus, moment)),
    search: async ({ text, ...moment }) => search(await savedAt(moment), text.toLowerCase()),
    diff: async ({ gap, ...moment }) => page((await savedAt(moment)).text, gap),
    memory: () => part("memory"),
    timeline: () => part("timeline"),
    perfetto: () => part("perfetto"),
    source: async ({ gap }) => (gap ? page({}, gap) : unrolled(await part("source"))),
    units: async ({ selection }) => {
      const found = selection === null ? [] : follow(await part<Lineage>("lineage"), selection);
      return (await part<SavedUnit[]>("units")).map(({ step, ops, ...unit }) => ({
        ...unit,
        lit: found[step]?.filter((op) => ops.includes(op)) ?? [],
      }));
    },
    code: async ({ unit, language, gap }) => page(await part(`${language} ${unit}`), gap),
  };
  return (name, query) => questions[name]?.(query) ?? Promise.reject(new Error(LEFT_OUT));
}

function inflated(packed: string): Response {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

export async function unpackScript(packed: string): Promise<Blob> {
  return new Blob([await inflated(packed).blob()], { type: "text/javascript" });
}

function page(pages: Pages, gap?: Gap): Row[] {
  const rows = pages[gap?.start ?? ""];
  if (!rows) throw new Error(LEFT_OUT);
  return rows;
}

/** Every line that was kept, so that any of them can be lit. */
function unrolled(pages: Pages, rows = page(pages)): Row[] {
  return rows.flatMap((row) =>
    "start" in row && row.start in pages ? unrolled(pages, page(pages, row)) : [row],
  );
}

function search(saved: SavedMoment, text: string, graph = saved.graph): number[] {
  return graph.nodes.flatMap(({ id, op, mark, title, caption, body }) => {
    const words = `${title.map(([part]) => part).join("")} ${caption}`.toLowerCase();
    const inside = body ?? saved.insides[id];
    const own = op !== null && mark !== "removed" && words.includes(text) ? [op] : [];
    return inside ? [...own, ...search(saved, text, inside)] : own;
  });
}

function fold(saved: SavedMoment, folds: Folds, lit: Set<number>, focus: Set<number>): Graph {
  let remark = saved.graph.remark;
  const inside = (node: Node) => node.body ?? saved.insides[node.id];
  const is = (node: Node, ops: Set<number>) => node.op !== null && ops.has(node.op);
  const hides = (node: Node, ops: Set<number>): boolean =>
    Boolean(saved.hidden[node.id]?.some((op) => ops.has(op))) ||
    Boolean(inside(node)?.nodes.some((inner) => is(inner, ops) || hides(inner, ops)));

  const draw = (graph: Graph): Graph => {
    const focused = graph.nodes.find((node) => node.contents && hides(node, focus));
    const nodes = graph.nodes.map((node) => {
      const body = (folds[node.id] ?? (node.body !== null || node === focused)) ? inside(node) : undefined;
      if (folds[node.id] && node.contents && !body) remark = LEFT_OUT;
      return { ...node, body: body ? draw(body) : null, lit: is(node, lit) || (!body && hides(node, lit)) };
    });
    return { ...graph, nodes };
  };
  return { ...draw(saved.graph), remark };
}

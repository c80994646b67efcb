// Answers the explorer's questions from a saved page, in place of a kernel. `irexplorer/views/page.py`
// writes the parts. Only what depends on the reader's choices is worked out here: folds and the selection.

import { follow, type Lineage, madeBy, provenanceOf } from "./lineage";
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
  SourceFile,
  SourceLine,
  Unit,
  Moment,
  StepDetails,
} from "./protocol";

/** Gzipped JSON in base 64, by name. */
export type Parts = Record<string, string>;
type Pages<Kind = Row> = Record<string, Kind[]>;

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
  const opsAt = async (op: number | null, { step, rewrite, since }: Moment, line?: number) => {
    if (op === null) {
      const isWholePass = rewrite === undefined && since === undefined;
      const handles = isWholePass ? (await part<StepDetails>(`details ${step}`)).handles : [];
      return new Set(handles.flatMap(({ ops }) => ops));
    }
    const lineage = await part<Lineage>("lineage");
    const steps = rewrite === undefined ? [step] : [step - 1, step];
    const found = follow(lineage, op);
    return new Set(steps.flatMap((each) => [...(found[each] ?? []), ...madeBy(lineage, line, each)]));
  };

  const questions: { [Name in keyof Requests]?: (query: Query<Name>) => Promise<Answer<Name>> } = {
    outline: () => part("outline"),
    step_details: async (moment) =>
      (moment.rewrite !== undefined && (await savedAt(moment)).details) || part(`details ${nameOf(moment)}`),
    op_details: async ({ op, ...moment }) => (await savedAt(moment)).ops[op] ?? null,
    provenance: async ({ selection, line, ...moment }) => {
      const { ops } = await savedAt(moment);
      return provenanceOf(await part("lineage"), { selection, line }, moment.step, (op) => op in ops);
    },
    graph: async ({ folds, selection, focus, line, ...moment }) =>
      fold(await savedAt(moment), folds, await opsAt(selection, moment, line), await opsAt(focus, moment)),
    search: async ({ text, ...moment }) => search(await savedAt(moment), text.toLowerCase()),
    diff: async ({ gap, ...moment }) => page((await savedAt(moment)).text, gap),
    memory: () => part("memory"),
    timeline: () => part("timeline"),
    perfetto: () => part("perfetto"),
    source_files: () => part("source files"),
    source: async ({ file, gap }) => {
      const pages = await part<Pages<SourceLine | Gap>>(`source ${file}`);
      const isExcerpt = (await part<SourceFile[]>("source files"))[file]?.is_excerpt;
      return gap || isExcerpt ? page(pages, gap) : unrolled(pages);
    },
    units: async ({ selection, line }) => {
      const lineage = await part<Lineage>("lineage");
      const found = selection === null ? [] : follow(lineage, selection);
      return (await part<SavedUnit[]>("units")).map(({ step, ops, ...unit }) => ({
        ...unit,
        lit: [...(found[step] ?? []), ...madeBy(lineage, line, step)].filter((op) => ops.includes(op)),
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

function page<Kind>(pages: Pages<Kind>, gap?: Gap): Kind[] {
  const rows = pages[gap?.start ?? ""];
  if (!rows) throw new Error(LEFT_OUT);
  return rows;
}

/** Every line that was kept, so that any of them can be lit. */
function unrolled(pages: Pages<SourceLine | Gap>, rows = page(pages)): (SourceLine | Gap)[] {
  return rows.flatMap((row) =>
    "start" in row && row.start in pages ? unrolled(pages, page(pages, row)) : [row],
  );
}

function search(saved: SavedMoment, text: string, graph = saved.graph): number[] {
  const found = graph.nodes.flatMap((node) => {
    const words =
      `${node.title.map(([part]) => part).join("")} ${node.caption} ${node.layer?.name ?? ""}`.toLowerCase();
    const [inside, op] = [node.body ?? saved.insides[node.id], node.layer?.op ?? node.op];
    const own = op !== null && node.mark !== "removed" && words.includes(text) ? [op] : [];
    return inside ? [...own, ...search(saved, text, inside)] : own;
  });
  return [...new Set(found)];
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

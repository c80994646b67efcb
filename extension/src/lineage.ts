// Follows an op through a saved page, by chaining what Python found for each pass by itself.

import type { Origin, Provenance, Stage } from "./protocol";

/** An op that is missing simply stayed. */
type Succession = Record<number, number[]>;

export interface Lineage {
  ops: Record<number, [name: string, firstStep: number, formula: number, doesWork: boolean]>;
  /** By step: from the step before to this one, and back. */
  heirs: Succession[];
  origins: Succession[];
  /** Where the ops of the input were written, and for each op, which of those is its own. */
  places: Origin[];
  place_of: Record<number, number>;
  /** The ops that each line of Python made. */
  lines: Succession;
}

/** The rank of ops that count only by themselves, as `irexplorer.views.text.source` has it. */
const NO_WORK = 100;

/** What stands at a step for all that a line made. */
export function madeBy({ heirs, lines }: Lineage, line: number | undefined, step: number): number[] {
  const onward = (ops: number[], by: Succession) => [...new Set(ops.flatMap((op) => by[op] ?? [op]))];
  return heirs.slice(1, step + 1).reduce(onward, lines[line ?? -1] ?? []);
}

/** The ops that stand for `op`, at each step. */
export function follow({ ops, heirs, origins }: Lineage, op: number): number[][] {
  const first = ops[op]?.[1];
  if (first === undefined) return [];
  // A loop nest stands for all the arithmetic that is ever in its body.
  const body = Object.keys(ops)
    .map(Number)
    .filter((each) => each !== op && ops[each]?.[2] === op);
  const joining = (step: number) => body.filter((each) => ops[each]?.[1] === step);
  const found = heirs.map(() => [op, ...joining(first)]);
  const across = (from: number, by?: Succession) =>
    [...new Set(found[from]?.flatMap((each) => by?.[each] ?? [each]))].sort((a, b) => a - b);
  for (let step = first + 1; step < found.length; step++)
    found[step] = [...new Set([...across(step - 1, heirs[step]), ...joining(step)])];
  for (let step = first; step > 0; step--) found[step - 1] = across(step, origins[step]);
  return found;
}

export function provenanceOf(
  lineage: Lineage,
  { selection, line }: { selection: number; line?: number },
  step: number,
  isDescribed: (op: number) => boolean,
): Provenance | null {
  const found = follow(lineage, selection);
  const ops = found[step];
  if (!ops) return null;
  const subject = [...ops, selection].filter(isDescribed).at(-1) ?? null;
  const origin = originOf(lineage, found[0] ?? []);
  const lit = [...new Set([...ops, ...madeBy(lineage, line, step)])];
  const [name, count] = [nameOf(lineage, selection), formulasOf(lineage, ops).length];
  return { name, ops: lit, count, subject, origin, history: stagesOf(lineage, found) };
}

function originOf({ places, place_of }: Lineage, ops: number[]): Origin | null {
  const all = ops.flatMap((op) => places[place_of[op] ?? -1] ?? []).sort((a, b) => a.rank - b.rank);
  const [main] = all;
  if (!main) return null;
  const own = all.filter(({ rank }) => rank < NO_WORK || rank === main.rank);
  const union = <Item>(of: (origin: Origin) => Item[]) => [...new Set(own.flatMap(of))];
  return {
    ...main,
    lines: union(({ lines }) => lines),
    callers: union(({ callers }) => callers),
    layers: union(({ layers }) => layers),
  };
}

function nameOf(lineage: Lineage, op: number): string {
  return lineage.ops[op]?.[0] ?? "";
}

function formulasOf(lineage: Lineage, ops: number[]): number[] {
  return [...new Set(ops.map((op) => lineage.ops[op]?.[2] ?? op))].sort((a, b) => a - b);
}

/** As `irexplorer.views.provenance.Follower` has them. */
function stagesOf(lineage: Lineage, found: number[][]): Stage[] {
  const worthNaming = (ops: number[]) => {
    const whole = formulasOf(lineage, ops);
    const workers = whole.filter((op) => lineage.ops[op]?.[3]);
    return workers.length > 0 ? workers : whole;
  };
  const wordsFor = (ops: number[]) => tally(ops.map((op) => nameOf(lineage, op)));
  const stages: Stage[] = [];
  found.map(worthNaming).forEach((shown, step, all) => {
    const previous = all[step - 1] ?? [];
    if (shown.join() === previous.join()) return;
    const origins = worthNaming(shown.flatMap((op) => lineage.origins[step]?.[op] ?? [op]));
    const isAlike = wordsFor(shown) === wordsFor(previous);
    if (isAlike && origins.every((op) => previous.includes(op))) return;
    const words = `${isAlike ? "fused into " : ""}${wordsFor(shown)}`;
    if (stages.at(-1)?.ops !== words) stages.push({ step, ops: words });
  });
  return stages;
}

/** `3× a, b, …`, as `irexplorer.views.labels.tally` has it. */
function tally(names: string[], most = 3): string {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  const commonest = [...counts].sort(([, a], [, b]) => b - a).slice(0, most);
  const parts = commonest.map(([name, count]) => (count === 1 ? name : `${count}× ${name}`));
  return [...parts, ...(counts.size > most ? ["…"] : [])].join(", ");
}

// Time by kernel, or by the model's layers. A row may stand for many commands, and each click selects the next.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Kernel } from "../../protocol/performance";
import { reveal, Switch } from "../parts";
import { duration, rate } from "./scales";
import type { TimelineProps } from "./Tracks";

const COLUMNS: { title: string; hint: string; key: (kernel: Kernel) => number | string }[] = [
  { title: "Kernel", hint: "Equal kernels are compiled once and shared", key: ({ name }) => name },
  { title: "Runs", hint: "How often it was dispatched", key: ({ runs }) => runs },
  { title: "Time", hint: "Of all its runs together", key: ({ rates }) => rates[0] },
  {
    title: "GFLOP/s",
    hint: "Billions of floating-point operations a second",
    key: ({ rates }) => rates[1] ?? -1,
  },
  {
    title: "GB/s",
    hint: "Billions of bytes a second, each counted once",
    key: ({ rates }) => rates[2] ?? -1,
  },
];
const BY_TIME = 2;
const names = new Intl.Collator("en", { numeric: true });

const GROUPINGS: ["layer" | "kernel", string][] = [
  ["layer", "By layer"],
  ["kernel", "By kernel"],
];
const INDENT = 14;

export function KernelTable({ timeline, lit, select }: TimelineProps) {
  const { kernels, layers, commands, busy_seconds } = timeline;
  const [grouping, setGrouping] = useState<"layer" | "kernel">(layers.length > 0 ? "layer" : "kernel");
  const byLayer = grouping === "layer";
  const [folds, setFolds] = useState(new Map<Kernel, boolean>());
  const [order, setOrder] = useState({ column: BY_TIME, rising: false });
  const pane = useRef<HTMLDivElement>(null);
  const litKey = [...lit].join();
  useLayoutEffect(() => reveal(pane.current, ".selected"), [litKey]);

  const compare = (first: Kernel, second: Kernel) => {
    const [a = 0, b = 0] = [first, second].map((each) => COLUMNS[order.column]?.key(each));
    const difference = typeof a === "string" ? names.compare(a, String(b)) : a - Number(b);
    return order.rising ? difference : -difference;
  };
  const sortBy = (column: number) =>
    setOrder({ column, rising: column === order.column ? !order.rising : column === 0 });
  const usersOf = new Map<string, number[]>((byLayer ? layers : kernels).map(({ name }) => [name, []]));
  commands.forEach((command, position) => {
    for (const name of new Set(byLayer ? command.layers : [command.name])) usersOf.get(name)?.push(position);
  });

  const tree = childrenOf(byLayer ? layers : kernels);
  const isLit = ({ name }: Kernel) => usersOf.get(name)?.some((each) => lit.has(each));
  const isOpen = (kernel: Kernel) =>
    folds.get(kernel) ?? (kernel.rates[0] > busy_seconds / 2 || (lit.size === 1 && isLit(kernel)));
  const shown = (parent?: Kernel): Kernel[] =>
    [...(tree.get(parent) ?? [])]
      .sort(compare)
      .flatMap((each) => [each, ...(isOpen(each) ? shown(each) : [])]);

  const row = (kernel: Kernel) => {
    const {
      name,
      runs,
      about,
      depth,
      rates: [seconds, gigaflops, gigabytes],
    } = kernel;
    const users = usersOf.get(name) ?? [];
    const current = users.findIndex((each) => lit.has(each));
    const used = users.map((each) => commands[each]);
    // A layer's product says more than the padding ahead of it.
    const main = used.find((command) => command?.kind === "product") ?? used[0];
    const share = busy_seconds && (100 * seconds) / busy_seconds;
    return (
      <tr
        class={current < 0 ? "" : "selected"}
        data-kind={main?.kind}
        onClick={() => select(users[(current + 1) % users.length] ?? null)}
      >
        <td>
          <button
            title={name}
            style={{ paddingLeft: `${INDENT * depth}px` }}
            aria-expanded={tree.has(kernel) ? Boolean(isOpen(kernel)) : undefined}
            onClick={(event) => {
              if (!tree.has(kernel)) return;
              event.stopPropagation();
              setFolds(new Map(folds).set(kernel, !isOpen(kernel)));
            }}
          >
            <i />
            <code>{name}</code>
            <span class="muted">
              {[about, !tree.has(kernel) && main?.computes].filter(Boolean).join(" · ")}
            </span>
          </button>
        </td>
        <td>{runs.toLocaleString("en")}</td>
        <td>
          {duration(seconds)}
          <span class="share" title={`${share.toFixed(1)}% of the time in commands`}>
            <span style={{ width: `${share}%` }} />
          </span>
        </td>
        <td>{rate(gigaflops)}</td>
        <td>{rate(gigabytes)}</td>
      </tr>
    );
  };

  return (
    <div class="kernels" ref={pane}>
      <table>
        <thead>
          <tr>
            {COLUMNS.map(({ title, hint }, column) => (
              <th
                key={title}
                aria-sort={column !== order.column ? "none" : order.rising ? "ascending" : "descending"}
              >
                <button title={hint} onClick={() => sortBy(column)}>
                  {column === 0 && byLayer ? "Layer" : title}
                </button>
                {column === 0 && layers.length > 0 && (
                  <Switch label="Rows" titles={GROUPINGS} current={grouping} choose={setGrouping} />
                )}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{shown().map(row)}</tbody>
      </table>
    </div>
  );
}

/** The rows under each row that has any. The outermost are under `undefined`. */
function childrenOf(rows: Kernel[]): Map<Kernel | undefined, Kernel[]> {
  const children = new Map<Kernel | undefined, Kernel[]>();
  const around: Kernel[] = [];
  for (const row of rows) {
    around[row.depth] = row;
    const parent = around[row.depth - 1];
    children.set(parent, [...(children.get(parent) ?? []), row]);
  }
  return children;
}

// Time by kernel. A kernel may serve many commands, and each click on its row selects the next of them.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Kernel } from "../../protocol/performance";
import { reveal } from "../parts";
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

export function KernelTable({ timeline: { kernels, commands, busy_seconds }, lit, select }: TimelineProps) {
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
  const usersOf = new Map<string, number[]>(kernels.map(({ name }) => [name, []]));
  commands.forEach(({ name }, position) => usersOf.get(name)?.push(position));

  const row = ({ name, runs, rates: [seconds, gigaflops, gigabytes] }: Kernel) => {
    const users = usersOf.get(name) ?? [];
    const current = users.findIndex((each) => lit.has(each));
    const first = commands[users[0] ?? -1];
    const share = busy_seconds && (100 * seconds) / busy_seconds;
    return (
      <tr
        key={name}
        class={current < 0 ? "" : "selected"}
        data-kind={first?.kind}
        onClick={() => select(users[(current + 1) % users.length] ?? null)}
      >
        <td>
          <button title={name}>
            <i />
            <code>{name}</code>
            <span class="muted">{first?.computes}</span>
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
                  {title}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{[...kernels].sort(compare).map(row)}</tbody>
      </table>
    </div>
  );
}

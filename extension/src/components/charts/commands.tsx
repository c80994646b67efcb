// How both charts speak of commands: their colours, their names, and which of them are selected.

import type { Command, Figure, Kind } from "../../protocol/performance";
import type { ViewProps } from "../Explorer";

const KINDS: Record<Kind, [label: string, hint: string]> = {
  product: ["product", "A matrix product or a convolution, with whatever was fused into it"],
  reduction: ["reduction", "A sum, a maximum or the like, along some axes"],
  elementwise: ["elementwise", "The same arithmetic on each element"],
  movement: ["data movement", "A copy, a fill, a transpose or a gather"],
};

/** The positions of the commands that the selected op has a part in. */
export function litCommands(
  commands: Command[],
  { traits: { selection }, provenance, line }: ViewProps,
): Set<number> {
  const having = (ops: Set<number>) =>
    commands.flatMap((command, index) => (command.ops.some((op) => ops.has(op)) ? [index] : []));
  if (selection === null) return new Set();
  const own = having(new Set([selection]));
  return new Set(own.length > 0 && line === undefined ? own : having(new Set(provenance?.ops)));
}

/** `main_dispatch_3_matmul_8x8x8_f32` is `matmul_8x8x8_f32` where room is short. */
export function shortName({ name }: Command): string {
  return name.replace(/^.*_dispatch_\d+_/, "");
}

/** What to write on a command, the longest first. */
export function namesOf(command: Command | undefined): string[] {
  if (!command) return [];
  const withoutSizes = shortName(command).replace(/_[\dD][\dDx]*_.*$/, "");
  const layer = command.layers.at(-1) ?? "";
  const ends = [-3, -2, -1].map((count) => layer.split(".").slice(count).join("."));
  return [layer, ...ends.filter((end) => !/^\d/.test(end)), command.computes, withoutSizes].filter(Boolean);
}

export function Legend({ lead, commands }: { lead?: string; commands: Command[] }) {
  const present = new Set<string>(commands.map(({ kind }) => kind));
  return (
    <div class="chart-legend">
      {lead}
      {Object.entries(KINDS).map(
        ([kind, [label, hint]]) =>
          present.has(kind) && (
            <span key={kind} title={hint}>
              <i data-kind={kind} />
              {label}
            </span>
          ),
      )}
    </div>
  );
}

export function Figures({ figures }: { figures: Figure[] }) {
  return (
    <dl class="chart-figures">
      {figures.map(({ label, value, hint }) => (
        <div key={label} title={hint}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Remarks({ remarks }: { remarks: string[] }) {
  return remarks.length > 0 ? <p class="chart-remarks">{remarks.join(" ")}</p> : null;
}

export function classes(flags: Record<string, boolean>): string {
  return Object.keys(flags)
    .filter((name) => flags[name])
    .join(" ");
}

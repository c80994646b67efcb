// Buffers by lifetime and offset: each is a box from the command that writes it to the last that reads it.

import { useAnswer } from "../hooks";
import type { Buffer, Command, Memory } from "../protocol/performance";
import { Chart, type Frame, LEFT } from "./charts/Chart";
import { classes, Figures, Legend, litCommands, Remarks, shortName } from "./charts/commands";
import { fitted, multiples, roundUp, size } from "./charts/scales";
import type { ViewProps } from "./Explorer";
import { Notice } from "./parts";

const TOP = 8;
const AXIS = 24;
const CAPTION = 20;
const ROW = 22;
/** Allocations of their own share this height, and are not drawn to scale. */
const TALLEST_BAND = 66;

export function MemoryView(props: ViewProps) {
  const { value: memory, fresh, trouble } = useAnswer(props.ask, "memory", {});
  return (
    <div class="view performance memory" aria-busy={!fresh}>
      {memory && memory.figures.length > 0 && <Figures figures={memory.figures} />}
      {memory?.buffers.length ? (
        <>
          <Remarks remarks={memory.remarks} />
          <Buffers {...props} memory={memory} />
        </>
      ) : (
        <p class="invitation">{memory ? memory.remarks.join(" ") : !trouble && "Reading the memory plan…"}</p>
      )}
      <Notice text={trouble} />
    </div>
  );
}

function Buffers({ memory, ...props }: ViewProps & { memory: Memory }) {
  const { buffers, commands, regions } = memory;
  const lit = litCommands(commands, props);
  const touches = (users: number[]) => users.some((each) => lit.has(each));
  const written = buffers.findIndex(({ writers }) => touches(writers));
  const firstLit = written >= 0 ? written : buffers.findIndex(({ readers }) => touches(readers));
  const steps = regions.reduce((sum, region) => sum + region.steps, 0);
  const writerOf = (item: number) => commands[buffers[item]?.writers[0] ?? -1];
  return (
    <Chart
      label="Buffers by lifetime and offset"
      length={steps}
      shortest={Math.min(steps, 3)}
      count={buffers.length}
      spanOf={(item) => ({ start: buffers[item]?.first ?? 0, end: (buffers[item]?.last ?? 0) + 1 })}
      lit={firstLit < 0 ? undefined : firstLit}
      draw={(frame) => <Plan {...{ memory, frame, touches }} />}
      describe={(item) => buffers[item] && <About buffer={buffers[item]} commands={commands} />}
      choose={(item) => props.update({ selection: item === null ? null : (writerOf(item)?.op ?? null) })}
    >
      <Legend lead="Written by" commands={buffers.flatMap((_, item) => writerOf(item) ?? [])} />
    </Chart>
  );
}

interface PlanProps {
  memory: Memory;
  frame: Frame;
  touches: (users: number[]) => boolean;
}

function Plan({ memory: { buffers, commands, regions }, frame, touches }: PlanProps) {
  const { x, right, span, active } = frame;
  const peak = Math.max(...regions.map(({ arena }) => arena));
  const { rows, count } = rowsOf(buffers);
  const bottom = frame.height - AXIS;
  const row = Math.min(peak ? ROW : 2 * ROW, (peak ? TALLEST_BAND : bottom - TOP - CAPTION) / count);
  const bandTop = TOP + CAPTION;
  const top = (count ? bandTop + count * row + 8 : TOP) + CAPTION;
  const y = (offset: number) => bottom - (offset / peak) * (bottom - top);
  const step = 2 ** Math.ceil(Math.log2((peak * 36) / Math.max(bottom - top, 36)));
  const offsets = peak ? multiples({ start: 0, end: peak }, step).filter((each) => y(each) > top + 14) : [];

  const box = (buffer: Buffer, item: number) => {
    const [left, end] = [x(buffer.first), x(buffer.last + 1)];
    if (end <= left) return null;
    const { offset } = buffer;
    const upper = offset === null ? bandTop + (rows.get(buffer) ?? 0) * row : y(offset + buffer.size);
    const height = offset === null ? row - Math.min(2, row / 4) : Math.max(y(offset) - upper - 1, 1.5);
    const width = Math.max(end - left - (end - left > 6 ? 1.5 : 0), 1);
    const writer = commands[buffer.writers[0] ?? -1];
    const words = [writer && (writer.computes || shortName(writer)), buffer.shape, size(buffer.size)];
    const lines =
      height > 36
        ? [words[0], words.slice(1).filter(Boolean).join(" · ")]
        : [words.filter(Boolean).join(" · ")];
    const flags = {
      selected: touches(buffer.writers),
      read: touches(buffer.readers),
      dynamic: buffer.is_dynamic,
    };
    return (
      <g
        key={item}
        class={classes({ item: true, thin: Math.min(width, height) < 5, active: item === active, ...flags })}
        data-item={item}
        data-kind={writer?.kind ?? "movement"}
      >
        <rect
          x={left}
          y={Math.min(upper, bottom - 2.5) + 0.5}
          width={width}
          height={height}
          rx={Math.min(3, width / 4, height / 4)}
        />
        {height > 13 &&
          lines.map((line, index) => (
            <text
              class={index ? "second" : ""}
              x={left + 6}
              y={upper + Math.min(height / 2 + 4.5, 15) + 15 * index}
            >
              {fitted(line ?? "", width)}
            </text>
          ))}
      </g>
    );
  };

  return (
    <>
      {regions.map(({ label, first, steps }, index) => {
        const [left, end] = [x(first), x(first + steps)];
        return (
          end > left && (
            <g key={first}>
              {index % 2 === 1 && (
                <rect class="region" x={left} y={TOP} width={end - left} height={bottom - TOP} />
              )}
              <text class="caption" x={end - 6} y={TOP + 13} text-anchor="end">
                {fitted(label, end - Math.max(left, LEFT + 230))}
              </text>
            </g>
          )
        );
      })}
      {offsets.map((offset) => (
        <g key={offset} class="tick">
          <line x1={LEFT} x2={right} y1={y(offset)} y2={y(offset)} />
          <text x={LEFT - 8} y={y(offset) + 4} text-anchor="end">
            {offset ? size(offset, 4) : 0}
          </text>
        </g>
      ))}
      {count > 0 && (
        <text class="caption" x={LEFT} y={TOP + 13}>
          Allocated on their own (not to scale)
        </text>
      )}
      {peak > 0 && (
        <g class="peak">
          <text class="caption" x={LEFT} y={top - 7}>
            Temporaries, by offset in the arena
          </text>
          <line x1={LEFT} x2={right} y1={top} y2={top} />
          <text x={LEFT - 8} y={top + 4} text-anchor="end">
            {size(peak)}
          </text>
        </g>
      )}
      {buffers.map(box)}
      <g class="tick">
        <line x1={LEFT} x2={right} y1={bottom} y2={bottom} />
        <text x={LEFT - 8} y={bottom + 16} text-anchor="end">
          command
        </text>
        {multiples(
          { start: span.start + 0.6, end: span.end + 0.4 },
          Math.max(roundUp(((span.end - span.start) * 48) / (right - LEFT)), 1),
        ).map((number) => (
          <text key={number} x={x(number - 0.5)} y={bottom + 16} text-anchor="middle">
            {number}
          </text>
        ))}
      </g>
    </>
  );
}

/** A row for each allocation of its own, so that none hides another. Buffers come in order of starting. */
function rowsOf(buffers: Buffer[]) {
  const ends: number[] = [];
  const rows = new Map<Buffer, number>();
  for (const buffer of buffers.filter(({ offset }) => offset === null)) {
    const free = ends.findIndex((end) => end < buffer.first);
    const row = free < 0 ? ends.length : free;
    ends[row] = buffer.last;
    rows.set(buffer, row);
  }
  return { rows, count: ends.length };
}

function About({ buffer, commands }: { buffer: Buffer; commands: Command[] }) {
  const { first, last, offset, writers, readers } = buffer;
  const writer = commands[writers[0] ?? -1];
  const users = (all: number[]) => {
    const name = commands[all[0] ?? -1]?.name;
    return all.length > 1 ? `${name} and ${all.length - 1} more` : name;
  };
  const bytes = buffer.is_dynamic ? "sized at run time" : size(buffer.size);
  return (
    <>
      <b>{writer?.computes ? `The result of ${writer.computes}` : "A buffer"}</b>
      <p>{[buffer.shape, bytes].filter(Boolean).join(" · ")}</p>
      <p class="muted">
        {offset === null
          ? `From command ${first + 1} on. It is a result, or passes to later work.`
          : `Commands ${first + 1} to ${last + 1}${buffer.is_dynamic ? "" : `, at byte ${offset.toLocaleString("en")}`}`}
      </p>
      {writers.length > 0 && <p class="muted">Written by {users(writers)}</p>}
      {readers.length > 0 && <p class="muted">Read by {users(readers)}</p>}
    </>
  );
}

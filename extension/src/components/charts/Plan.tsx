// The drawing of a memory plan: the arena to scale, and above it a band of the buffers that lie outside.

import type { Buffer, Command, Memory, Region } from "../../protocol/performance";
import { type Frame, LEFT } from "./Chart";
import { classes, namesOf } from "./commands";
import { fitted, multiples, roundUp, size } from "./scales";

const TOP = 8;
const AXIS = 24;
const CAPTION = 20;
const ROW = 22;
const TALLEST_BAND = 66;

interface PlanProps {
  memory: Memory;
  frame: Frame;
  /** Whether any of these commands is selected. */
  touches: (users: number[]) => boolean;
}

export function Plan({ memory: { buffers, commands, regions }, frame, touches }: PlanProps) {
  const peak = Math.max(...regions.map(({ arena }) => arena));
  const { rows, count } = rowsOf(buffers);
  const bottom = frame.height - AXIS;
  const bandTop = TOP + CAPTION;
  const row = peak ? Math.min(ROW, TALLEST_BAND / count) : Math.min(3 * ROW, (bottom - bandTop - 4) / count);
  const top = (count ? bandTop + count * row + 8 : TOP) + CAPTION;
  const y = (offset: number) => bottom - (offset / (peak || 1)) * (bottom - top);

  const box = (buffer: Buffer, item: number) => {
    const { first, last, offset, writers, readers } = buffer;
    const [left, right] = [frame.x(first), frame.x(last + 1)];
    const upper = offset === null ? bandTop + (rows.get(buffer) ?? 0) * row : y(offset + buffer.size);
    const lower = offset === null ? upper + 0.92 * row : y(offset);
    const flags = { selected: touches(writers), read: touches(readers), active: item === frame.active };
    const writer = commands[writers[0] ?? -1];
    return right > left && <Box key={item} {...{ buffer, item, writer, flags, left, right, upper, lower }} />;
  };

  return (
    <>
      <Regions {...{ regions, frame, bottom }} />
      {count > 0 && (
        <text class="caption" x={LEFT} y={TOP + 13}>
          Allocated on their own (not to scale)
        </text>
      )}
      {peak > 0 && <Offsets {...{ peak, y }} right={frame.right} />}
      <Steps {...{ frame, bottom }} />
      {buffers.map(box)}
    </>
  );
}

interface BoxProps {
  buffer: Buffer;
  item: number;
  writer: Command | undefined;
  flags: Record<string, boolean>;
  left: number;
  right: number;
  upper: number;
  lower: number;
}

function Box({ buffer, item, writer, flags, left, right, upper, lower }: BoxProps) {
  const width = Math.max(right - left - (right - left > 6 ? 1.5 : 0), 1);
  const height = Math.max(lower - upper - 1, 1.5);
  const least = Math.min(width, height);
  const names = buffer.given ? [buffer.given] : namesOf(writer);
  const bytes = buffer.is_dynamic ? "" : size(buffer.size);
  const facts = [buffer.shape, bytes].filter(Boolean).join(" · ");
  const [title, second] =
    height > 36
      ? [fitted(width, ...names), fitted(width, facts, buffer.shape, bytes)]
      : [fitted(width, ...names.map((name) => `${name} · ${facts}`), ...names, bytes), ""];
  const baseline = upper + Math.min(height / 2 + 4.5, 15);
  return (
    <g
      class={classes({ item: true, thin: least < 5, dynamic: buffer.is_dynamic, ...flags })}
      data-item={item}
      data-kind={writer?.kind ?? ""}
    >
      <rect x={left} y={lower - height - 0.5} width={width} height={height} rx={Math.min(3, least / 4)} />
      {height > 13 && title && (
        <text x={left + 6} y={baseline}>
          {title}
        </text>
      )}
      {second && (
        <text class="second" x={left + 6} y={baseline + (title ? 15 : 0)}>
          {second}
        </text>
      )}
    </g>
  );
}

function Regions({ regions, frame: { x }, bottom }: { regions: Region[]; frame: Frame; bottom: number }) {
  const captionEnd = LEFT + 200;
  return (
    <>
      {regions.map(({ label, first, steps }, index) => {
        const [left, right] = [x(first), x(first + steps)];
        return (
          <g key={first}>
            {index % 2 === 1 && (
              <rect class="region" x={left} y={TOP} width={right - left} height={bottom - TOP} />
            )}
            <text class="caption" x={right - 6} y={TOP + 13} text-anchor="end">
              {fitted(right - Math.max(left, captionEnd), label)}
            </text>
          </g>
        );
      })}
    </>
  );
}

function Offsets({ peak, y, right }: { peak: number; y: (offset: number) => number; right: number }) {
  const top = y(peak);
  const step = 2 ** Math.ceil(Math.log2((peak * 36) / Math.max(y(0) - top, 36)));
  const offsets = multiples({ start: 0, end: peak }, step).filter((each) => y(each) > top + 14);
  return (
    <>
      <text class="caption" x={LEFT} y={top - 7}>
        Temporaries, by offset in the arena
      </text>
      {[...offsets, peak].map((offset) => (
        <g key={offset} class={offset === peak ? "peak" : "tick"}>
          <line x1={LEFT} x2={right} y1={y(offset)} y2={y(offset)} />
          <text x={LEFT - 8} y={y(offset) + (offset ? 4 : 0)} text-anchor="end">
            {offset ? size(offset) : 0}
          </text>
        </g>
      ))}
    </>
  );
}

/** Commands are numbered from 1, each under the middle of its column. */
function Steps({ frame: { x, span, right }, bottom }: { frame: Frame; bottom: number }) {
  const every = Math.max(roundUp(((span.end - span.start) * 48) / (right - LEFT)), 1);
  return (
    <g class="tick">
      <line x1={LEFT} x2={right} y1={bottom} y2={bottom} />
      <text x={LEFT - 8} y={bottom + 16} text-anchor="end">
        command
      </text>
      {multiples({ start: span.start + 0.6, end: span.end + 0.4 }, every).map((number) => (
        <text key={number} x={x(number - 0.5)} y={bottom + 16} text-anchor="middle">
          {number}
        </text>
      ))}
    </g>
  );
}

/** A row for each buffer outside the arena, so that none hides another. Buffers come in order of starting. */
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

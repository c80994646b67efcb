// A lane of commands for each device, and under them each command's two rates as bars of the same width.

import { useMemo } from "preact/hooks";
import type { TimedEvent, Timeline } from "../../protocol/performance";
import { Chart, type Frame, LEFT } from "./Chart";
import { classes, Legend, namesOf } from "./commands";
import { duration, figure, fitted, multiples, rate, roundUp } from "./scales";

const AXIS = 22;
const LANE = 26;
const GAP = 12;
const RATES = [
  { unit: "GFLOP/s", of: (event: TimedEvent) => event[4] ?? 0 },
  { unit: "GB/s", of: (event: TimedEvent) => event[5] ?? 0 },
];

export interface TimelineProps {
  timeline: Timeline;
  /** The positions of the selected commands. */
  lit: Set<number>;
  select: (command: number | null) => void;
}

export function Tracks({ timeline, lit, select }: TimelineProps) {
  const { events, commands, seconds } = timeline;
  const ceilings = useMemo(() => RATES.map(({ of }) => ceiling(Math.max(...events.map(of)))), [events]);
  const firstLit = events.findIndex(([command]) => lit.has(command));
  const spanOf = (item: number) => {
    const [, , start = 0, length = 0] = events[item] ?? [];
    return { start, end: start + length };
  };
  return (
    <Chart
      label="Commands over time"
      length={Math.max(seconds, 1e-9)}
      shortest={Math.min(seconds, 1e-6)}
      count={events.length}
      spanOf={spanOf}
      lit={firstLit < 0 ? undefined : firstLit}
      draw={(frame) => <Lanes {...{ timeline, frame, lit, ceilings }} />}
      describe={(item) => events[item] && <About event={events[item]} timeline={timeline} />}
      choose={(item) => select(events[item ?? -1]?.[0] ?? null)}
    >
      <Legend commands={commands} />
    </Chart>
  );
}

/** A round number a little above `highest`. */
function ceiling(highest: number): number {
  const step = roundUp(highest / 8);
  return highest && Math.ceil(highest / step) * step;
}

interface LanesProps extends Omit<TimelineProps, "select"> {
  frame: Frame;
  ceilings: number[];
}

function Lanes({ timeline: { events, commands, lanes }, frame, lit, ceilings }: LanesProps) {
  const { x, right, span, height, active } = frame;
  const lane = Math.min(LANE, (height - AXIS) / 2 / lanes.length);
  const lanesEnd = AXIS + lanes.length * lane;
  const track = (height - 2 - lanesEnd) / RATES.length;
  const floorOf = (index: number) => lanesEnd + (index + 1) * track;
  const step = roundUp(((span.end - span.start) * 80) / (right - LEFT));

  const bars = ([item, event]: [number, TimedEvent]) => {
    const [position, row, start, seconds] = event;
    const command = commands[position];
    const [left, whole] = [x(start), x(start + seconds) - x(start)];
    const width = Math.max(whole - (whole > 5 ? 1 : 0), 1);
    const flags = { item: true, thin: width < 5, selected: lit.has(position), active: item === active };
    return (
      <g key={item} class={classes(flags)} data-item={item} data-kind={command?.kind}>
        <rect x={left} y={AXIS + row * lane} width={width} height={lane - 2} rx={Math.min(3, width / 4)} />
        {command && width > 40 && lane > 16 && (
          <text x={left + 6} y={AXIS + (row + 0.5) * lane + 3}>
            {fitted(width, ...namesOf(command))}
          </text>
        )}
        {RATES.map(({ of }, index) => {
          const tall = of(event) && Math.max(((track - GAP) * of(event)) / (ceilings[index] ?? 1), 1);
          return (
            tall > 0 && <rect class="rate" x={left} y={floorOf(index) - tall} width={width} height={tall} />
          );
        })}
      </g>
    );
  };

  return (
    <>
      {multiples(span, step).map((time) => (
        <g key={time} class="tick">
          <line x1={x(time)} x2={x(time)} y1={AXIS - 14} y2={height - 2} />
          <text x={x(time) + 4} y={AXIS - 6}>
            {x(time) < right - 40 && (time ? duration(time, 8) : 0)}
          </text>
        </g>
      ))}
      {lanes.map((name, row) => (
        <text key={row} class="caption" x={LEFT - 8} y={AXIS + (row + 0.5) * lane + 3} text-anchor="end">
          {name !== lanes[row - 1] && fitted(LEFT, name, `${name.slice(0, 8)}…`)}
        </text>
      ))}
      {RATES.map(({ unit }, index) => (
        <g key={unit} class="tick">
          <line x1={LEFT} x2={right} y1={floorOf(index)} y2={floorOf(index)} />
          <line
            x1={LEFT - 4}
            x2={right}
            y1={floorOf(index) - track + GAP}
            y2={floorOf(index) - track + GAP}
          />
          <text x={LEFT - 8} y={floorOf(index) - track + GAP + 4} text-anchor="end">
            {track > 36 && figure(ceilings[index] ?? 0)}
          </text>
          <text
            class="caption"
            x={LEFT - 8}
            y={floorOf(index) - (track > 36 ? track - GAP - 17 : 2)}
            text-anchor="end"
          >
            {unit}
          </text>
        </g>
      ))}
      {worthDrawing(events, frame, lit).map(bars)}
    </>
  );
}

/** Of the events that start in one pixel of one lane, only the longest shows, or else the selected one. */
function worthDrawing(events: TimedEvent[], { span, x, active }: Frame, lit: Set<number>) {
  const best = new Map<number, [number, TimedEvent]>();
  events.forEach((event, item) => {
    const [command, lane, start, seconds] = event;
    if (start + seconds < span.start || start > span.end) return;
    const layer = item === active ? 2 : Number(lit.has(command));
    const place = (Math.floor(x(start)) * 1024 + lane) * 3 + layer;
    if (seconds >= (best.get(place)?.[1][3] ?? 0)) best.set(place, [item, event]);
  });
  return [...best.values()];
}

function About({ event, timeline }: { event: TimedEvent; timeline: Timeline }) {
  const [position, , start, seconds, gigaflops, gigabytes] = event;
  const command = timeline.commands[position];
  const rates = [
    gigaflops !== 0 && `${rate(gigaflops)} GFLOP/s`,
    gigabytes !== 0 && `${rate(gigabytes)} GB/s`,
  ];
  return (
    <>
      <b>{command?.layers.at(-1) ?? (command?.computes || command?.name)}</b>
      {command?.layers[0] && <p>{command.computes}</p>}
      <p>{[duration(seconds), ...rates].filter(Boolean).join(" · ")}</p>
      <p class="muted">
        {command?.name}, at {duration(start)}
      </p>
    </>
  );
}

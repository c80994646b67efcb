// Buffers by lifetime and offset: each is a box from the command that writes it to the last that reads it.

import { useAnswer } from "../hooks";
import type { Buffer, Command, Memory } from "../protocol/performance";
import { Chart } from "./charts/Chart";
import { Figures, Legend, litCommands, Remarks, shortName } from "./charts/commands";
import { Plan } from "./charts/Plan";
import { size } from "./charts/scales";
import type { ViewProps } from "./Explorer";
import { Notice } from "./parts";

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
  const select = (buffer?: Buffer) =>
    props.update({ selection: commands[buffer?.writers[0] ?? buffer?.readers[0] ?? -1]?.op ?? null });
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
      choose={(item) => select(buffers[item ?? -1])}
    >
      <Legend
        lead="Written by"
        commands={buffers.flatMap(({ writers }) => commands[writers[0] ?? -1] ?? [])}
      />
    </Chart>
  );
}

function About({ buffer, commands }: { buffer: Buffer; commands: Command[] }) {
  const { first, last, offset, given, writers, readers, is_dynamic } = buffer;
  const computes = commands[writers[0] ?? -1]?.computes;
  const users = (verb: string, [first = -1, ...others]: number[]) =>
    commands[first] && (
      <p class="muted">
        {verb} by {shortName(commands[first])}
        {others.length > 0 && ` and ${others.length} more`}
      </p>
    );
  const place = is_dynamic ? "" : `, at byte ${offset?.toLocaleString("en")}`;
  return (
    <>
      <b>{given || (computes ? `The result of ${computes}` : "A buffer")}</b>
      <p>
        {[buffer.shape, is_dynamic ? "sized at run time" : size(buffer.size)].filter(Boolean).join(" · ")}
      </p>
      {!given && (
        <p class="muted">
          {offset === null
            ? "Returned, or kept for later work"
            : `Commands ${first + 1} to ${last + 1}${place}`}
        </p>
      )}
      {users("Written", writers)}
      {users("Read", readers)}
    </>
  );
}

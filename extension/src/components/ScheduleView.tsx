// A kernel's schedule, as a script to copy into a cell, edit and compile again.

import { useState } from "preact/hooks";
import { copy } from "../download";
import { useAnswer } from "../hooks";
import type { ViewProps } from "./Explorer";
import { Listing } from "./Listing";
import { Notice } from "./parts";

export function ScheduleView({ ask }: ViewProps) {
  const [picked, pick] = useState(0);
  const [copied, setCopied] = useState<string>();
  const { value: schedule, fresh, trouble } = useAnswer(ask, "schedule", { kernel: picked });
  const take = async (text: string) => (await copy(text, "schedule.mlir")) && setCopied(text);
  return (
    <div class="view" aria-busy={!fresh}>
      {schedule === null && <p class="empty">These passes schedule no kernel.</p>}
      {schedule && (
        <>
          <div class="picker">
            <label for="scheduled-kernel">Schedule of</label>
            <select
              id="scheduled-kernel"
              value={picked}
              onChange={(event) => pick(+event.currentTarget.value)}
            >
              {schedule.kernels.map((name, index) => (
                <option key={name} value={index}>
                  {name}
                </option>
              ))}
            </select>
            <button class="link" onClick={() => void take(schedule.text)}>
              {copied === schedule.text ? "Copied" : "Copy"}
            </button>
          </div>
          <Listing
            first={schedule.rows}
            fill={async (gap) => (await ask("schedule", { kernel: picked, gap }))?.rows ?? []}
          />
        </>
      )}
      <Notice text={trouble} />
    </div>
  );
}

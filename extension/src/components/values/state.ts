// Whether values are on show, and asking for answers that take a run of the step.

import { createContext } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { useLoaded } from "../../hooks";
import type { NaNStory, Running, StepValues } from "../../protocol";

const POLL_MS = 400;

type Story = NaNStory & { step: number };

export interface ValuesState {
  isOn: boolean;
  setOn: (isOn: boolean) => void;
  /** The last answer to where the first NaN came from. */
  story: Story | undefined;
  setStory: (story?: Story) => void;
}

export const NO_LABELS: StepValues["labels"] = {};
export const LabelsContext = createContext(NO_LABELS);

/** Values come on when Python gives inputs, and otherwise when the reader asks. */
export function useValuesState(inputs: number): ValuesState {
  const [isOn, setOn] = useState(inputs > 0);
  const [story, setStory] = useState<Story>();
  useEffect(() => {
    if (inputs > 0) setOn(true);
    setStory(undefined);
  }, [inputs]);
  return useMemo(() => ({ isOn, setOn, story, setStory }), [isOn, story]);
}

/** Asks again and again until the run is over. The kernel gives up on a run that nobody asks about. */
export function useRun<Value extends Running>(key: string | null, load: () => Promise<Value>) {
  const [round, setRound] = useState(0);
  const { value, fresh, trouble } = useLoaded(JSON.stringify([key, round]), async () => ({
    key,
    answer: key === null ? undefined : await load(),
  }));
  const current = value?.key === key ? value.answer : undefined;
  const isRunning = current !== undefined && current.progress !== null;
  useEffect(() => {
    if (!isRunning || !fresh) return;
    const timer = setTimeout(() => setRound((last) => last + 1), POLL_MS);
    return () => clearTimeout(timer);
  }, [isRunning, fresh, value]);
  return { current, latest: value?.answer, trouble };
}

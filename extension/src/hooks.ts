// Asking the kernel from a component.

import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Answer, Ask, Query, Requests, Traits } from "./protocol";
import { SessionContext } from "./session";

const SLOW_MS = 4000;

export interface Loaded<Value> {
  /** The latest value, which stays on screen until the next one is ready. */
  value: Value | undefined;
  /** Whether `value` belongs to the current key. */
  fresh: boolean;
  /** What to tell the reader, if loading failed or is taking long. */
  trouble: string | null;
}

/**
 * Runs `load` whenever `subject` or the trace changes, one run at a time. Subjects that come and go during
 * a run are skipped, so holding an arrow key down builds no queue in the kernel.
 */
export function useLoaded<Value>(subject: string, load: () => Promise<Value>): Loaded<Value> {
  const key = `${useContext(SessionContext)?.standing.edition} ${subject}`;
  const [done, setDone] = useState<{ key?: string; value?: Value; error?: string }>({});
  const [slow, setSlow] = useState(false);
  const running = useRef(false);

  // A plain effect would wait for the next frame. Children go first, so the picture is asked for first.
  useLayoutEffect(() => {
    if (running.current || done.key === key) return;
    running.current = true;
    const timer = setTimeout(() => setSlow(true), SLOW_MS);
    const finish = (outcome: { value?: Value; error?: string }) => {
      running.current = false;
      clearTimeout(timer);
      setSlow(false);
      setDone({ key, ...outcome });
    };
    load().then(
      (value) => finish({ value }),
      (error: Error) => finish({ value: done.value, error: error.message }),
    );
  }, [key, done, load]);

  const waiting = "Waiting for the kernel. If it has restarted, run this cell again.";
  return {
    value: done.value,
    fresh: done.key === key && done.error === undefined,
    trouble: slow ? waiting : (done.error ?? null),
  };
}

export function useAnswer<Name extends keyof Requests>(ask: Ask, name: Name, query: Query<Name>) {
  return useLoaded<Answer<Name>>(JSON.stringify(query), () => ask(name, query));
}

/**
 * The op around which a view of `place` arranges itself. It is the selection, except that a click in the
 * view, made through `select`, leaves it alone: what the reader is looking at must not move.
 */
export function useFocus(
  selection: number | null,
  place: unknown,
  update: (changes: Partial<Traits>) => void,
) {
  const [click, setClick] = useState<{ op: number | null; place: unknown; focus: number | null }>();
  const focus = click && click.op === selection && click.place === place ? click.focus : selection;
  useEffect(() => setClick(undefined), [place]);
  const select = (op: number | null) => {
    setClick({ op, place, focus });
    update({ selection: op });
  };
  return { focus, select };
}

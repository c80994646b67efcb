// The second selection. Views know of one selection only: they ask to select, and this decides which.

import { createContext } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import { useLoaded } from "../../hooks";
import type { Ask, Moment, Traits } from "../../protocol";

type Update = (changes: Partial<Traits>) => void;

interface Pairing {
  /** The ops that stand for the second selection in the step on show. */
  ops: number[];
  /** Whether the next op that is chosen becomes the second. */
  isPicking: boolean;
  setPicking: (isPicking: boolean) => void;
  update: Update;
  noteClick: (event: MouseEvent) => void;
  clear: () => void;
}

export const PairingContext = createContext<Pairing | null>(null);

interface Props {
  traits: Traits;
  update: Update;
  ask: Ask;
  moment: Moment;
  live: boolean;
}

export function usePairing({ traits: { selection, partner }, update, ask, moment, live }: Props): Pairing {
  const [wantsPick, setPicking] = useState(false);
  const click = useRef<MouseEvent>(undefined);
  const isPicking = wantsPick && selection !== null;
  const followed = useLoaded(JSON.stringify(partner !== null && { moment, partner }), async () =>
    partner === null ? null : ask("provenance", { ...moment, selection: partner }),
  );
  return {
    ops: selection === null || partner === null ? [] : [partner, ...(followed.value?.ops ?? [])],
    isPicking,
    setPicking,
    noteClick: (event) => (click.current = event),
    update: (changes) => {
      const { selection: chosen, ...others } = changes;
      if (chosen === undefined) return update(changes);
      // An event that is over has no phase, so an earlier click's Shift does not count.
      const isShifted = Boolean(click.current?.eventPhase && click.current.shiftKey);
      const isSecond =
        live && (isPicking || isShifted) && selection !== null && Object.keys(others).length === 0;
      setPicking(false);
      update(isSecond ? { partner: chosen === selection ? null : chosen } : { ...changes, partner: null });
    },
    clear: () => (isPicking ? setPicking(false) : update({ selection: null, partner: null })),
  };
}

export function useIsPartner(op: number | null): boolean {
  const pairing = useContext(PairingContext);
  return op !== null && Boolean(pairing?.ops.includes(op));
}

// Where the reader is, and where the arrows and play lead: from pass to pass, or from rewrite to rewrite.

import { useEffect, useState } from "preact/hooks";
import type { Moment, Outline } from "./protocol";

const BEAT_MS = 900;

export interface Stepper {
  moment: Moment;
  /** The input, and each pass that changed something. */
  stops: number[];
  /** How many rewrites of this pass can be stepped through. */
  count: number;
  /** Moves at the current depth. One that leads nowhere is missing. */
  moves: Partial<Record<"first" | "previous" | "next" | "last", () => void>>;
  go: (step: number) => void;
  /** Shows one rewrite of this pass, or with no argument the whole pass again. */
  enter: (rewrite?: number) => void;
  /** Shows all that changed since a step, or with no argument what each pass changed. */
  compare: (since?: number) => void;
  playing: boolean;
  setPlaying: (playing: boolean) => void;
}

export function useStepper(
  outline: Outline,
  step: number,
  live: boolean,
  setStep: (step: number) => void,
): Stepper {
  const [inside, setInside] = useState<Moment>();
  const [base, setBase] = useState<number>();
  const [playing, setPlaying] = useState(false);
  useEffect(() => setInside((now) => (now?.step === step ? now : undefined)), [step]);

  const rewrite = inside?.step === step ? inside.rewrite : undefined;
  const since = rewrite === undefined && base !== undefined && base < step ? base : undefined;
  const stops = outline.steps.flatMap(({ changed }, index) => (changed || index === 0 ? [index] : []));
  const count = live ? (outline.steps[step]?.rewrites ?? 0) : 0;

  const enter = (index?: number) => setInside({ step, rewrite: count > 0 ? index : undefined });
  const go = (index: number) => {
    setInside(undefined);
    setStep(index);
  };
  const [places, here, move] =
    rewrite === undefined ? [stops, step, go] : [[...Array(count).keys()], rewrite, enter];
  const to = (place?: number) => (place === undefined ? undefined : () => move(place));
  const moves = {
    first: to(places[0]),
    previous: to(places.filter((place) => place < here).at(-1)),
    next: to(places.find((place) => place > here)),
    last: to(places.at(-1)),
  };
  return {
    moment: { step, rewrite, since },
    stops,
    count,
    moves,
    go,
    enter,
    compare: setBase,
    playing,
    setPlaying,
  };
}

/** While playing, moves on at each beat, but never from a picture that is still being drawn. */
export function usePlay({ playing, setPlaying, moves }: Stepper, isBusy: () => boolean): void {
  useEffect(() => {
    if (!playing) return;
    const { next } = moves;
    if (!next) return setPlaying(false);
    const timer = setInterval(() => isBusy() || next(), BEAT_MS);
    return () => clearInterval(timer);
  });
}

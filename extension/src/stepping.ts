// Where the reader is, and where the arrows, the slider and play lead, at each of three depths:
// from milestone to milestone, from pass to pass, or from rewrite to rewrite.

import { useEffect, useState } from "preact/hooks";
import type { Depth, Milestone, Moment, Outline, Traits } from "./protocol";

const BEAT_MS: Record<Depth, number> = { milestones: 2200, passes: 1000, rewrites: 700 };

/** One stop at one depth. */
export type Place = Pick<Traits, "step" | "depth" | "rewrite">;

export interface Stepper {
  depth: Depth;
  moment: Moment;
  /** The milestone that the step belongs to. */
  milestone: Milestone | undefined;
  /** The input, and each pass that changed something. */
  stops: number[];
  /** How many rewrites of this pass can be stepped through. */
  count: number;
  /** What the slider runs along, and where it stands. */
  track: { length: number; index: number; seek: (index: number) => void };
  /** Moves at the current depth. One that leads nowhere is missing. */
  moves: Partial<Record<"first" | "previous" | "next" | "last", () => void>>;
  /** The nearest place at each depth that has one. */
  depths: Partial<Record<Depth, Place>>;
  /** What the next move will probably show. */
  upcoming: Moment | undefined;
  visit: (place?: Place) => void;
  /** Shows one pass. */
  go: (step: number) => void;
  /** Shows one rewrite of this pass. */
  enter: (rewrite: number) => void;
  /** Shows all that changed since a step, or with null what each pass changed. */
  compare: (since: number | null) => void;
  playing: boolean;
  setPlaying: (playing: boolean) => void;
}

export const atMilestone = ({ step }: Milestone): Place => ({ step, depth: "milestones", rewrite: null });
const atPass = (step: number): Place => ({ step, depth: "passes", rewrite: null });
const atRewrite = (step: number, rewrite: number): Place => ({ step, depth: "rewrites", rewrite });

export function useStepper(
  outline: Outline,
  traits: Traits,
  update: (changes: Partial<Traits>) => void,
): Stepper {
  const [playing, setPlaying] = useState(false);
  const [backwards, setBackwards] = useState(false);
  const route = new Route(outline);
  const here = route.settle(traits);
  const [previous, next] = route.neighbours(here);
  const upcoming = backwards ? previous : next;
  const track = route.track(here);

  const visit = (place?: Place) => {
    if (!place) return;
    setBackwards(place === previous);
    update(place);
  };
  const to = (place?: Place) => place && (() => visit(place));
  return {
    depth: here.depth,
    moment: route.momentAt(here, traits),
    milestone: route.milestoneOf(here.step),
    stops: route.stops,
    count: route.rewritesOf(here.step),
    track: { ...track, seek: (index) => visit(track.at(index)) },
    moves: {
      first: to(track.at(0)),
      previous: to(previous),
      next: to(next),
      last: to(track.at(track.length - 1)),
    },
    depths: route.depths(here),
    upcoming: upcoming && route.momentAt(upcoming, traits),
    visit,
    go: (step) => visit(atPass(step)),
    enter: (rewrite) => visit(atRewrite(here.step, rewrite)),
    compare: (since) => update({ ...atPass(here.step), since }),
    playing,
    setPlaying,
  };
}

/** The places of a trace, and how they lie to each other. */
class Route {
  readonly stops: number[];

  constructor(private readonly outline: Outline) {
    this.stops = outline.steps.flatMap(({ changed }, index) => (changed || index === 0 ? [index] : []));
  }

  rewritesOf(step: number): number {
    return this.outline.steps[step]?.rewrites ?? 0;
  }

  milestoneOf(step: number): Milestone | undefined {
    const { milestones } = this.outline;
    return milestones.find((milestone) => milestone.step >= step) ?? milestones.at(-1);
  }

  /** Python changes one trait at a time, so for an instant they may name no place. The pass stands in. */
  settle({ step, depth, rewrite }: Place): Place {
    if (depth === "milestones" && this.milestoneOf(step)?.step === step)
      return { step, depth, rewrite: null };
    const isInside = depth === "rewrites" && rewrite !== null && rewrite < this.rewritesOf(step);
    return isInside ? atRewrite(step, rewrite) : atPass(step);
  }

  momentAt({ step, depth, rewrite }: Place, { since: chosen, within }: Traits): Moment {
    const base = { milestones: this.milestoneOf(step)?.since, passes: chosen, rewrites: null }[depth] ?? step;
    const since = base < step ? base : undefined;
    return { step, rewrite: rewrite ?? undefined, since, within: within ?? undefined };
  }

  /** The places of one depth. Rewrites can be many thousand, so they are not listed. */
  track({ step, depth, rewrite }: Place) {
    if (depth === "rewrites") {
      return { length: this.rewritesOf(step), index: rewrite ?? 0, at: (at: number) => atRewrite(step, at) };
    }
    const places = this.#places(depth);
    const index = places.filter((place) => place.step <= step).length - 1;
    return { length: places.length, index, at: (at: number) => places[at] };
  }

  /** At either end of a pass, rewrites lead on to those of the next pass that has any. */
  neighbours({ step, depth, rewrite }: Place): [Place | undefined, Place | undefined] {
    const places = this.#places(depth);
    const before = places.filter((place) => place.step < step).at(-1);
    const after = places.find((place) => place.step > step);
    if (rewrite === null) return [before, after];
    return [
      rewrite > 0 ? atRewrite(step, rewrite - 1) : before && this.#lastRewrite(before.step),
      rewrite + 1 < this.rewritesOf(step) ? atRewrite(step, rewrite + 1) : after,
    ];
  }

  /** Going down from a milestone starts at its first pass, so that stepping on retells it in detail. */
  depths(here: Place): Partial<Record<Depth, Place>> {
    const milestone = this.milestoneOf(here.step);
    const start = here.depth === "milestones" ? (milestone?.since ?? -1) + 1 : here.step;
    const from = (depth: Depth) => this.#places(depth).find(({ step }) => step >= start);
    return {
      milestones: milestone && atMilestone(milestone),
      passes: here.depth === "milestones" ? from("passes") : atPass(here.step),
      rewrites: from("rewrites"),
      [here.depth]: here,
    };
  }

  #places(depth: Depth): Place[] {
    if (depth === "milestones") return this.outline.milestones.map(atMilestone);
    if (depth === "passes") return this.stops.map(atPass);
    return this.stops.filter((step) => this.rewritesOf(step) > 0).map((step) => atRewrite(step, 0));
  }

  #lastRewrite(step: number): Place {
    return atRewrite(step, this.rewritesOf(step) - 1);
  }
}

/** While playing, moves on at each beat, but never from a picture that is still being drawn. */
export function usePlay({ playing, setPlaying, moves, depth }: Stepper, isBusy: () => boolean): void {
  useEffect(() => {
    if (!playing) return;
    const { next } = moves;
    if (!next) return setPlaying(false);
    const timer = setInterval(() => isBusy() || next(), BEAT_MS[depth]);
    return () => clearInterval(timer);
  });
}

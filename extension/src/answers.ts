// Remembers recent answers, and asks for the next step's while the reader looks at this one.

import type { Ask, Moment, Requests } from "./protocol";

const MOST_KEPT = 40;

type Name = keyof Requests;
type Question = [name: Name, query: object];

/** Those whose answers follow from the trace alone, which never changes. */
const ABOUT_A_MOMENT = new Set<Name>(["graph", "diff", "step_details", "op_details", "provenance"]);

export class Answers {
  readonly #kept = new Map<string, Promise<unknown>>();
  /** The last question of each kind, as a guess at what the next step will ask. */
  readonly #latest = new Map<string, Question>();
  #moment: Moment | undefined;
  #upcoming: Moment | undefined;
  #waiting = 0;

  constructor(private readonly fetch: (...question: Question) => Promise<unknown>) {}

  readonly ask = ((name: Name, query: object) => {
    const { heat, gap, side } = query as Record<string, unknown>;
    if (!ABOUT_A_MOMENT.has(name) || heat || gap) return this.#counted(name, query);
    this.#latest.set(JSON.stringify([name, side]), [name, query]);
    return this.#remembered(name, query);
  }) as Ask;

  /** Says what is on show, and what will probably be next. */
  expect(moment?: Moment, upcoming?: Moment): void {
    [this.#moment, this.#upcoming] = [moment, upcoming];
    this.#prefetch();
  }

  #remembered(name: Name, query: object): Promise<unknown> {
    const key = keyOf(name, query);
    const answer = this.#kept.get(key) ?? this.#counted(name, query);
    answer.catch(() => this.#kept.delete(key));
    this.#kept.delete(key);
    this.#kept.set(key, answer);
    const [leastRecent] = this.#kept.keys();
    if (this.#kept.size > MOST_KEPT && leastRecent) this.#kept.delete(leastRecent);
    return answer;
  }

  #counted(name: Name, query: object): Promise<unknown> {
    this.#waiting++;
    return this.fetch(name, query).finally(() => {
      this.#waiting--;
      this.#prefetch();
    });
  }

  /** As soon as the kernel is free, so that it works on the next step while the page draws this one. */
  #prefetch(): void {
    const upcoming = this.#upcoming;
    if (this.#waiting > 0 || !upcoming) return;
    // Once only: a question that fails would otherwise be asked for ever.
    this.#upcoming = undefined;
    for (const [name, query] of this.#latest.values()) {
      const isCurrent = keyOf(name, query) === keyOf(name, { ...query, ...this.#moment });
      if (isCurrent) void this.#remembered(name, { ...query, ...upcoming });
    }
  }
}

function keyOf(name: Name, query: object): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return JSON.stringify([name, given.sort(([a], [b]) => a.localeCompare(b))]);
}

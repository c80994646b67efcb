// Finds nodes by what they say, and selects each in turn.

import { useState } from "preact/hooks";
import { useLoaded } from "../hooks";
import { Sighting } from "./dumps/Sighting";
import type { ViewProps } from "./Explorer";

export function Search(props: ViewProps) {
  const { ask, traits, update, live } = props;
  const { moment } = props.stepper;
  const [text, setText] = useState("");
  // Enter may come before the answer does, so it asks for itself.
  const find = async () => (text.trim() ? ask("search", { ...moment, text: text.trim() }) : null);
  const { value: found, fresh } = useLoaded(JSON.stringify({ moment, text }), find);
  const placeIn = (ops: number[]) => ops.findIndex((op) => op === traits.selection);

  const selectNext = (ops: number[] | null, backwards: boolean) => {
    if (!ops?.length) return;
    const place = backwards ? Math.max(placeIn(ops), 0) - 1 : placeIn(ops) + 1;
    update({ selection: ops.at(place % ops.length) });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    // The explorer's keys are letters and arrows too.
    event.stopPropagation();
    if (event.key === "Enter") {
      if (fresh) selectNext(found ?? null, event.shiftKey);
      else
        find().then(
          (ops) => selectNext(ops, event.shiftKey),
          () => setText(""),
        );
    } else if (event.key === "Escape") {
      setText("");
      (event.currentTarget as HTMLElement).closest<HTMLElement>(".explorer")?.focus({ preventScroll: true });
    }
  };
  const place = found ? placeIn(found) + 1 : 0;
  const total = found?.length.toLocaleString("en");
  return (
    <div class="search">
      {found && <span role="status">{place ? `${place} of ${total}` : `${total} found`}</span>}
      <input
        type="search"
        placeholder="Find (/)"
        aria-label="Find an op"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      {live && text.trim() && <Sighting {...props} text={text.trim()} />}
    </div>
  );
}

// Lines of code: a step's text with its diff, the user's source, and the final LLVM IR and assembly.
// The kernel sends a few hundred lines at a time, with gaps that open on a click.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAnswer, useFocus } from "../hooks";
import type { Ask, Gap, Language, Line, Row } from "../protocol";
import type { ViewProps } from "./Explorer";
import { Notice, reveal, SIGNS, Tokens } from "./parts";

export function DiffView({ ask, traits: { selection }, stepper: { moment }, update, provenance }: ViewProps) {
  const { select, focus } = useFocus(selection, JSON.stringify(moment), update);
  const { value: rows, fresh, trouble } = useAnswer(ask, "diff", { ...moment, selection: focus });
  return (
    <div class="view" aria-busy={!fresh}>
      {rows && (
        <Listing
          first={rows}
          fill={(gap) => ask("diff", { ...moment, gap })}
          lit={selection === null ? [] : [selection, ...(provenance?.ops ?? [])]}
          select={select}
        />
      )}
      <Notice text={trouble} />
    </div>
  );
}

export function SourceView({ ask, traits: { selection }, update, provenance }: ViewProps) {
  const { select, focus } = useFocus(selection, null, update);
  const { value: rows, fresh, trouble } = useAnswer(ask, "source", { selection: focus });
  return (
    <div class="view" aria-busy={!fresh}>
      {rows?.length === 0 ? (
        <p class="empty">This program was not made from any text.</p>
      ) : (
        rows && (
          <Listing
            first={rows}
            fill={(gap) => ask("source", { gap })}
            lit={provenance?.source_ops}
            select={select}
          />
        )
      )}
      <Notice text={trouble} />
    </div>
  );
}

export function CodeView({ ask, language }: { ask: Ask; language: Language }) {
  const { value: units, fresh, trouble } = useAnswer(ask, "units", {});
  if (units?.length) return <UnitView ask={ask} language={language} units={units} />;
  return (
    <div class="view" aria-busy={!fresh}>
      {units && <p class="empty">These passes stop before any machine code is made.</p>}
      <Notice text={trouble} />
    </div>
  );
}

function UnitView({ ask, language, units }: { ask: Ask; language: Language; units: string[] }) {
  const [unit, setUnit] = useState(0);
  const { value: rows, fresh, trouble } = useAnswer(ask, "code", { unit, language });
  return (
    <div class="view" aria-busy={!fresh}>
      <label class="picker">
        Final code of
        <select value={unit} onChange={(event) => setUnit(event.currentTarget.selectedIndex)}>
          {units.map((name, index) => (
            <option key={index} value={index}>
              {name}
            </option>
          ))}
        </select>
      </label>
      {rows && <Listing first={rows} fill={(gap) => ask("code", { unit, language, gap })} />}
      <Notice text={trouble} />
    </div>
  );
}

interface ListingProps {
  first: Row[];
  fill: (gap: Gap) => Promise<Row[]>;
  /** The ops whose lines are shown as selected. */
  lit?: number[];
  select?: (op: number | null) => void;
}

function Listing({ first, fill, lit = [], select }: ListingProps) {
  const [filled, setFilled] = useState({ first, rows: first });
  const rows = filled.first === first ? filled.rows : first;
  const pane = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    pane.current?.scrollTo(0, 0);
    reveal(pane.current, ".added, .removed");
  }, [first]);
  const litOps = new Set(lit);
  const litKey = lit.join();
  useLayoutEffect(() => reveal(pane.current, ".selected"), [first, litKey]);

  const [refusal, setRefusal] = useState<{ gap: Gap; reason: string }>();
  const open = async (gap: Gap) => {
    const lines = await fill(gap);
    setFilled((now) => {
      const current = now.first === first ? now.rows : first;
      return { first, rows: current.flatMap((row) => (row === gap ? lines : [row])) };
    });
  };
  return (
    <div class="listing" ref={pane} tabIndex={0}>
      <div>
        {rows.map((row) =>
          "tokens" in row ? (
            <LineOfCode line={row} selected={row.op !== null && litOps.has(row.op)} select={select} />
          ) : (
            <button
              class="gap"
              onClick={() =>
                void open(row).catch(({ message }: Error) => setRefusal({ gap: row, reason: message }))
              }
            >
              <span>
                ⋯ {(row.stop - row.start).toLocaleString("en")} more lines
                {refusal?.gap === row && `. ${refusal.reason}`}
              </span>
            </button>
          ),
        )}
      </div>
    </div>
  );
}

interface LineProps extends Pick<ListingProps, "select"> {
  line: Line;
  selected: boolean;
}

function LineOfCode({ line, selected, select }: LineProps) {
  const compared = line.tokens.some(([, style]) => style.includes("emphasis"));
  return (
    <div
      class={["line", line.mark, compared && "compared", selected && "selected"].filter(Boolean).join(" ")}
      onClick={() => select?.(line.op)}
    >
      <span class="gutter">{line.number}</span>
      <span class="sign">{line.mark && SIGNS[line.mark]}</span>
      <Tokens tokens={line.tokens} />
    </div>
  );
}

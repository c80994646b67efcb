// Lines of code: a step's text with its diff, and the final code.
// The kernel sends a few hundred lines at a time, with gaps that open on a click.

import type { ComponentChild } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAnswer, useFocus } from "../hooks";
import type { Gap, Language, Line, Row, Unit } from "../protocol";
import type { ViewProps } from "./Explorer";
import { Notice, reveal, thickest, SIGNS, Tokens } from "./parts";

export function DiffView({ ask, traits: { selection }, stepper: { moment }, update, provenance }: ViewProps) {
  const { select, focus } = useFocus(selection, JSON.stringify(moment), update);
  const { value: rows, fresh, trouble } = useAnswer(ask, "diff", { ...moment, selection: focus });
  const handles = useAnswer(ask, "step_details", moment).value?.handles ?? [];
  return (
    <div class="view" aria-busy={!fresh}>
      {rows && (
        <Listing
          first={rows}
          fill={(gap) => ask("diff", { ...moment, gap })}
          lit={
            selection === null ? handles.flatMap(({ ops }) => ops) : [selection, ...(provenance?.ops ?? [])]
          }
          select={select}
        />
      )}
      <Notice text={trouble} />
    </div>
  );
}

type CodeProps = Pick<ViewProps, "ask" | "traits" | "update" | "line"> & { language: Language };

export function CodeView(props: CodeProps) {
  const { ask, language, traits, line } = props;
  const { value: units, fresh, trouble } = useAnswer(ask, "units", { selection: traits.selection, line });
  if (units?.some(({ languages }) => languages.includes(language)))
    return <UnitView {...props} units={units} busy={!fresh} />;
  return (
    <div class="view" aria-busy={!fresh}>
      {units && <p class="empty">These passes make no code of this kind.</p>}
      <Notice text={trouble} />
    </div>
  );
}

function UnitView({
  ask,
  language,
  traits,
  update,
  units,
  busy,
}: CodeProps & { units: Unit[]; busy: boolean }) {
  const { selection } = traits;
  const offered = [...units.entries()].filter(([, { languages }]) => languages.includes(language));
  const holders = offered.filter(([, { lit }]) => lit.length > 0).map(([index]) => index);
  // The view follows the selection to its kernel, unless the reader has picked another since.
  const [picked, setPicked] = useState<{ unit: number; selection: number | null }>();
  const kept = picked && offered.some(([index]) => index === picked.unit) ? picked.unit : undefined;
  const stays = kept !== undefined && (picked?.selection === selection || holders.includes(kept));
  const unit = (stays ? kept : (holders[0] ?? kept ?? offered[0]?.[0])) ?? 0;

  const { select, focus } = useFocus(selection, `${unit} ${language}`, update);
  const { value: rows, fresh, trouble } = useAnswer(ask, "code", { unit, language, selection: focus });
  const lit = units[unit]?.lit ?? [];
  return (
    <div class="view" aria-busy={busy || !fresh}>
      <label class="picker">
        Final code of
        <select value={unit} onChange={(event) => setPicked({ unit: +event.currentTarget.value, selection })}>
          {offered.map(([index, { name }]) => (
            <option key={index} value={index}>
              {name}
              {holders.includes(index) && " ●"}
            </option>
          ))}
        </select>
        {holders.length > 1 && <span>● holds the selection</span>}
      </label>
      {rows && (
        <Listing
          first={rows}
          fill={(gap) => ask("code", { unit, language, gap })}
          lit={lit}
          select={(op) => {
            setPicked({ unit, selection: op });
            select(op);
          }}
        />
      )}
      <Notice text={trouble} />
    </div>
  );
}

const CHANGES = [".added, .removed"];

interface ListingProps {
  first: Row[];
  fill: (gap: Gap) => Promise<Row[]>;
  /** The ops whose lines are shown as selected. */
  lit?: number[];
  select?: (op: number | null) => void;
}

export function Listing({ first, fill, lit = [], select }: ListingProps) {
  const litOps = new Set(lit);
  const draw = (line: Line) => (
    <LineOfCode line={line} selected={line.op !== null && litOps.has(line.op)} select={select} />
  );
  return <Rows {...{ first, fill, draw }} litKey={lit.join()} sights={CHANGES} />;
}

interface RowsProps<Kind extends Line> {
  first: (Kind | Gap)[];
  fill: (gap: Gap) => Promise<(Kind | Gap)[]>;
  draw: (line: Kind) => ComponentChild;
  /** It changes whenever other lines are selected. */
  litKey: string;
  /** Selectors of the lines to open on, the best first. */
  sights: string[];
}

export function Rows<Kind extends Line>({ first, fill, draw, litKey, sights }: RowsProps<Kind>) {
  const [filled, setFilled] = useState({ first, rows: first });
  const rows = filled.first === first ? filled.rows : first;
  const pane = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    pane.current?.scrollTo(0, 0);
    const sight = sights.find((each) => pane.current?.querySelector(each));
    if (sight) reveal(pane.current, sight);
  }, [first, sights]);
  useLayoutEffect(() => reveal(pane.current, ".selected", thickest), [first, litKey]);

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
            draw(row)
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

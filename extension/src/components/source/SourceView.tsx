// What the user wrote, a file at a time, with the lines that made ops marked.

import { useEffect, useState } from "preact/hooks";
import { useAnswer } from "../../hooks";
import type { SourceFile, SourceLine } from "../../protocol";
import type { ViewProps } from "../Explorer";
import { Rows } from "../Listing";
import { counted, Notice, Tokens } from "../parts";

const SIGHTS = [".selected", ".calling", ".making"];

export function SourceView(props: ViewProps) {
  const { value: files, fresh, trouble } = useAnswer(props.ask, "source_files", {});
  if (files?.length) return <Files {...props} files={files} />;
  return (
    <div class="view" aria-busy={!fresh}>
      {files && <p class="empty">This program was not made from any text.</p>}
      <Notice text={trouble} />
    </div>
  );
}

const holds = ({ start, stop }: SourceFile, line?: number) =>
  line !== undefined && start <= line && line < stop;

function placeOf(files: SourceFile[], line?: number) {
  const file = files.findIndex((each) => holds(each, line));
  return { file: Math.max(file, 0), line };
}

function Files({ ask, files, line, pickLine, provenance, update }: ViewProps & { files: SourceFile[] }) {
  // A chosen line stands by itself, and not for the one op that was selected with it.
  const lit = new Set(line === undefined ? provenance?.origin?.lines : [line]);
  const callers = new Set(line === undefined ? provenance?.origin?.callers : []);
  const litIn = (file?: SourceFile) => file && [...lit, ...callers].find((each) => holds(file, each));

  // The view follows the selection, unless that was made here: what the reader looks at must not move.
  const [lead] = lit;
  const [place, setPlace] = useState(placeOf(files, lead));
  const [clicked, setClicked] = useState(-1);
  const isOwn = lit.has(clicked);
  useEffect(() => {
    if (lead !== undefined && !isOwn) setPlace(placeOf(files, lead));
  }, [files, lead, isOwn]);
  const { value: rows, fresh, trouble } = useAnswer(ask, "source", place);

  const choose = ({ index, op, made }: SourceLine) => {
    setClicked(index);
    if (op !== null && made > 0) pickLine(index, op);
    else update({ selection: op });
  };
  const showFile = (file: number) => setPlace({ file, line: litIn(files[file]) });
  return (
    <div class="view source" aria-busy={!fresh}>
      {files.length > 1 && (
        <label class="picker">
          File
          <select value={place.file} onChange={(event) => showFile(+event.currentTarget.value)}>
            {files.map((file, index) => (
              <option key={index} value={index}>
                {file.name}
                {litIn(file) !== undefined && " ●"}
              </option>
            ))}
          </select>
          <span>{lit.size > 0 ? "● is in the selection's call stack" : `of ${files.length}`}</span>
        </label>
      )}
      {rows && (
        <Rows
          first={rows}
          fill={(gap) => ask("source", { file: place.file, gap })}
          litKey={[...lit].join()}
          sights={SIGHTS}
          draw={(row) => (
            <div
              class={lineClass(row, lit, callers)}
              title={row.made > 0 ? `Made ${counted(row.made, "op")}. Click to light them.` : undefined}
              onClick={() => choose(row)}
            >
              <span class="gutter">{row.number}</span>
              <span class="made">{row.made > 0 && <span>{row.made.toLocaleString("en")}</span>}</span>
              <Tokens tokens={row.tokens} />
            </div>
          )}
        />
      )}
      <Notice text={trouble} />
    </div>
  );
}

function lineClass({ index, made }: SourceLine, lit: Set<number>, callers: Set<number>): string {
  const state = lit.has(index) ? "selected" : callers.has(index) && "calling";
  return ["line", made > 0 && "making", state].filter(Boolean).join(" ");
}

// A tensor's histogram and heat map. Both are SVG, so that the theme colours them.

import { useMemo, useState } from "preact/hooks";
import type { HeatMap, Histogram, Slice } from "../../protocol";
import { counted } from "../parts";

/** How many shades each sign has. Cells of one shade are drawn as one path. */
const SHADES = 24;
const ODDITIES = ["NaN", "inf", "-inf", "unwritten"];

export function HistogramView({ histogram: { counts, low, high } }: { histogram: Histogram }) {
  const most = Math.max(...counts);
  return (
    <figure class="histogram">
      <svg viewBox={`0 0 ${counts.length} 1`} preserveAspectRatio="none" role="img" aria-label="Histogram">
        {counts.map((count, at) => {
          // A single outlier must still show.
          const height = count && Math.max(count / most, 0.04);
          return (
            <rect key={at} x={at + 0.08} y={1 - height} width={0.84} height={height}>
              <title>{counted(count, "element")}</title>
            </rect>
          );
        })}
      </svg>
      <figcaption>
        <span>{low}</span>
        <span>{high}</span>
      </figcaption>
    </figure>
  );
}

interface Props {
  map: HeatMap;
  slice: Slice;
  /** Whether the first axis counts workgroups or threads. */
  hasLanes: boolean;
  choose: (slice: Slice) => void;
}

export function HeatMapView(props: Props) {
  const { map } = props;
  const [width, height] = [map.columns.length, map.rows.length];
  const [pointed, point] = useState<number>();
  const paths = useMemo(() => pathsOf(map), [map]);
  const onPointerMove = ({ currentTarget, clientX, clientY }: PointerEvent) => {
    const box = (currentTarget as Element).getBoundingClientRect();
    const cell = (share: number, count: number) =>
      Math.max(0, Math.min(count - 1, Math.floor(share * count)));
    point(cell((clientY - box.y) / box.height, height) * width + cell((clientX - box.x) / box.width, width));
  };
  return (
    <figure class="heat-map">
      <svg
        viewBox={`0 0 ${width} ${height}`}
        preserveAspectRatio="none"
        style={{ aspectRatio: Math.min(16, Math.max(1.4, width / height)) }}
        role="img"
        aria-label="Heat map"
        onPointerMove={onPointerMove}
        onPointerLeave={() => point(undefined)}
      >
        {paths}
      </svg>
      <figcaption>{pointed === undefined ? <Key map={map} /> : describe(map, pointed)}</figcaption>
      {map.shape.length > 2 ? (
        <Slicer {...props} />
      ) : (
        props.hasLanes && <p>A row for each workgroup or thread.</p>
      )}
    </figure>
  );
}

function pathsOf({ shades, words, columns: { length } }: HeatMap) {
  const outlines = new Map<number | string, string>();
  shades.forEach((shade, cell) => {
    const kind = shade === null ? (words[cell] ?? "") : Math.round(shade * SHADES);
    outlines.set(kind, `${outlines.get(kind) ?? ""}M${cell % length} ${Math.floor(cell / length)}h1v1h-1z`);
  });
  return [...outlines].map(([kind, outline]) =>
    typeof kind === "string" ? (
      <path key={kind} data-flag={kind} d={outline} />
    ) : (
      <path
        key={kind}
        class={kind < 0 ? "negative" : "positive"}
        fill-opacity={Math.abs(kind) / SHADES}
        d={outline}
      />
    ),
  );
}

function Key({ map: { scale, words, shades } }: { map: HeatMap }) {
  const finite = shades.filter((shade) => shade !== null);
  const ends = [Math.min(...finite), Math.max(...finite)].slice(0, finite.length && new Set(scale).size);
  return (
    <>
      {ends.map((shade, end) => (
        <span
          key={end}
          class={shade < 0 ? "key negative" : "key positive"}
          style={{ "--shade": Math.abs(shade) }}
        >
          {scale[end]}
        </span>
      ))}
      {ODDITIES.filter((word) => words.includes(word)).map((word) => (
        <span key={word} class="key" data-flag={word}>
          {word}
        </span>
      ))}
    </>
  );
}

function describe({ slice, rows, columns, words, shades }: HeatMap, cell: number): string {
  const shown = [rows[Math.floor(cell / columns.length)], columns[cell % columns.length]];
  const spans = shown.slice(-slice.filter((at) => at === null).length);
  const index = slice.map((at) => at ?? spans.shift()).join(", ");
  const relation = !index.includes(":") ? "=" : shades[cell] === null ? "has" : "has the mean";
  return `[${index}] ${relation} ${words[cell] ?? ""}`;
}

/** A slider for each axis that is cut through, and a button to show it in place of another. */
function Slicer({ map: { shape }, slice, hasLanes, choose }: Props) {
  const shown = slice.flatMap((at, axis) => (at === null ? [axis] : []));
  const show = (axis: number) => {
    const [first = 0, second = 0] = shown;
    const leaving = axis > second ? first : second;
    choose(slice.map((at, each) => (each === axis ? null : each === leaving ? 0 : at)));
  };
  return (
    <div class="slicer">
      {slice.map((at, axis) => {
        const name = hasLanes && axis === 0 ? "Workgroup" : `Axis ${axis - Number(hasLanes)}`;
        const size = shape[axis] ?? 1;
        if (at === null)
          return [<span>{name}</span>, <span class="wide">{axis === shown[0] ? "rows" : "columns"}</span>];
        return (
          size > 1 && [
            <span>{name}</span>,
            <input
              type="range"
              aria-label={name}
              max={size - 1}
              value={at}
              onKeyDown={(event) => event.stopPropagation()}
              onInput={(e) =>
                choose(slice.map((old, each) => (each === axis ? +e.currentTarget.value : old)))
              }
            />,
            <output>{at}</output>,
            <button class="link" aria-label={`Show ${name}`} onClick={() => show(axis)}>
              Show
            </button>,
          ]
        );
      })}
    </div>
  );
}

// The two graphs of a stop, under one camera.

import { useMemo, useState } from "preact/hooks";
import { Camera } from "../../camera";
import { useLoaded } from "../../hooks";
import { Pictures } from "../../layout/pictures";
import type { Folds } from "../../protocol";
import type { Actions } from "../Drawing";
import { IconButton, Notice } from "../parts";
import { Stage } from "../Stage";
import type { PairProps } from "./ComparisonView";

export function PairedGraphs({ ask, stop, selection, select }: PairProps) {
  const [{ folds, toggled }, setFolding] = useState<{ folds: Folds; toggled?: string }>({ folds: {} });
  const [pictures] = useState(() => new Pictures());
  const [camera] = useState(() => new Camera(() => undefined));
  const query = { stop, folds, selection };
  const { value, fresh, trouble } = useLoaded(JSON.stringify(query), async () => {
    const [first, second] = await ask("paired_graphs", query);
    return { ...(await pictures.next(`${stop}`, second, first)), subject: `${stop}`, toggled };
  });
  const actions = useMemo(
    (): Actions => ({
      select,
      toggle: ({ id, body }) =>
        setFolding(({ folds }) => ({ folds: { ...folds, [id]: !body }, toggled: id })),
    }),
    [select],
  );
  return (
    <div class="view" aria-busy={!fresh}>
      <Stage showing={value} {...{ camera, selection, actions }} />
      <div class="zoom">
        <IconButton icon="minus" label="Zoom out (Ctrl+wheel)" onClick={() => camera.zoomBy(0.8)} />
        <IconButton icon="plus" label="Zoom in (Ctrl+wheel)" onClick={() => camera.zoomBy(1.25)} />
        <IconButton icon="fit" label="Fit the whole graph" onClick={() => value && camera.fit(value.scene)} />
      </div>
      <Notice text={trouble} />
    </div>
  );
}

// The row above the view: its tabs, the choices that belong to the tab, and the frame's own buttons.

import { useEffect, useState } from "preact/hooks";
import type { Language, StepDetails, Tab } from "../protocol";
import { BisectButton } from "./bisecting/Bisecting";
import type { ViewProps } from "./Explorer";
import { IconButton, Switch, Tabs } from "./parts";

const LANGUAGES: [Language, string][] = [
  ["spirv", "SPIR-V"],
  ["llvm", "LLVM IR"],
  ["assembly", "Assembly"],
];

const DUMP_TABS: Tab[] = ["graph", "text"];

/** What a tab shows, if that is the same at every step. */
export function timelessSubject(tab: Tab): string | undefined {
  if (isLanguage(tab)) return "The finished code of each kernel, whichever step you are at.";
  if (tab === "schedule")
    return "How each kernel is tiled and vectorised. Edit it, and pass it as `schedule=`.";
  if (tab === "memory") return "Where the finished program keeps each array, and for how long.";
  if (tab === "timeline") return "Each dispatch of the finished program, as it was timed in a run.";
}

export const isLanguage = (tab: Tab): tab is Language => LANGUAGES.some(([language]) => language === tab);

interface Props extends ViewProps {
  details?: StepDetails;
  frame: { current: HTMLElement | null };
  inspecting: boolean;
  setInspecting: (inspecting: boolean) => void;
}

export function Toolbar(props: Props) {
  const { outline, traits, update, live, details, frame, inspecting, setInspecting } = props;
  const { tab } = traits;
  const languages = LANGUAGES.filter(
    ([language]) => language === tab || outline.languages.includes(language),
  );
  const choose = (tab: Tab) => update({ tab });
  const tabs: [Tab, string, string][] = [
    ["graph", "Graph", "This step as a picture"],
    ["text", "Text", "This step as text, with what changed"],
    ["source", "Source", "What you wrote"],
    ["schedule", "Schedule", "How each kernel is tiled, as a script to edit"],
    [isLanguage(tab) ? tab : outline.languages[0], "Code", "The machine code that comes out at the end"],
    ["memory", "Memory", "Where each array is kept, and for how long"],
    ["timeline", "Timeline", "Where the time goes in a run"],
  ];
  return (
    <div class="bar">
      <Tabs
        label="View"
        titles={tabs.filter(([each]) =>
          outline.skipped ? DUMP_TABS.includes(each) : live || each !== "schedule",
        )}
        current={tab}
        choose={choose}
      />
      {isLanguage(tab) && <Switch label="Language" titles={languages} current={tab} choose={choose} />}
      {live && details && (tab === "graph" || tab === "text") && <Picker {...{ details, update }} />}
      {live && <BisectButton {...props} />}
      <IconButton
        icon="panel"
        label="Show or hide the inspector (I)"
        pressed={inspecting}
        onClick={() => setInspecting(!inspecting)}
      />
      {document.fullscreenEnabled && <FullScreen frame={frame} />}
    </div>
  );
}

/** Narrows the view to one function or executable, and tells which of them this step changed. */
function Picker({ details: { parts, within }, update }: Pick<Props, "update"> & { details: StepDetails }) {
  if (parts.length < 2 && within === null) return null;
  const changed = parts.filter((part) => part.changed);
  const groups = { Changed: changed, Unchanged: parts.filter((part) => !part.changed) };
  return (
    <select
      class="parts"
      aria-label="Function or executable"
      value={within ?? ""}
      onChange={({ currentTarget: { value } }) => update({ within: value ? Number(value) : null })}
    >
      <option value="">
        {parts.length > 1 ? `All ${parts.length} parts` : "Everything"}
        {changed.length > 0 && `, ${changed.length} changed`}
      </option>
      {Object.entries(groups)
        .filter(([, members]) => members.length > 0)
        .map(([label, members]) => (
          <optgroup key={label} label={label}>
            {members.map(({ op, name }) => (
              <option key={op} value={op}>
                @{name}
              </option>
            ))}
          </optgroup>
        ))}
    </select>
  );
}

export function FullScreen({ frame }: Pick<Props, "frame">) {
  const [isFull, setFull] = useState(false);
  useEffect(() => {
    const element = frame.current;
    const listen = () => setFull(element?.matches(":fullscreen") ?? false);
    element?.addEventListener("fullscreenchange", listen);
    return () => element?.removeEventListener("fullscreenchange", listen);
  }, [frame]);
  return (
    <IconButton
      icon={isFull ? "shrink" : "expand"}
      label={isFull ? "Leave full screen (F)" : "Full screen (F)"}
      onClick={() => toggleFullScreen(frame.current)}
    />
  );
}

export function toggleFullScreen(element: HTMLElement | null): void {
  if (!document.fullscreenEnabled) return;
  void (element?.matches(":fullscreen") ? document.exitFullscreen() : element?.requestFullscreen());
}

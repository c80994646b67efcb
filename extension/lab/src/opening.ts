// "Open in IR Explorer", in the file browser's menu. The explorer needs a kernel, and a console gives it one
// without leaving a file behind. It also shows the Python that was run, and takes more.

import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { type ConsolePanel, IConsoleTracker } from "@jupyterlab/console";
import { PathExt } from "@jupyterlab/coreutils";
import { IFileBrowserFactory } from "@jupyterlab/filebrowser";

const DUMP_NAME = /\.(?:txt|log|dump|err|out|gz)$/i;

export const opening: JupyterFrontEndPlugin<void> = {
  id: "irexplorer:opening",
  description:
    'Adds "Open in IR Explorer" to the menu of .mlir files, and "Open as IR Dump" to that of logs.',
  autoStart: true,
  requires: [IFileBrowserFactory, IConsoleTracker],
  activate(app, browsers: IFileBrowserFactory) {
    const selected = () => [...(browsers.tracker.currentWidget?.selectedItems() ?? [])];
    const programs = () =>
      selected().filter((item) => app.docRegistry.getFileTypeForModel(item).name === "mlir");
    const dumps = () => selected().filter((item) => item.type === "directory" || DUMP_NAME.test(item.name));
    const describedBy = { args: { type: "object", properties: {} } };
    app.commands.addCommand("irexplorer:open", {
      label: "Open in IR Explorer",
      caption: "Step through the compilation of this file, in a console",
      describedBy,
      execute: () => Promise.all(programs().map((file) => explore(app, file.path, "Path"))),
    });
    app.commands.addCommand("irexplorer:open-dump", {
      label: "Open as IR Dump",
      caption: "Step through what a compiler printed after each pass, in a console",
      describedBy,
      isVisible: () => dumps().length > 0,
      execute: () => Promise.all(dumps().map((file) => explore(app, file.path, "ix.open_dump"))),
    });
    const rank = 1.1; // Just under "Open".
    app.contextMenu.addItem({
      command: "irexplorer:open",
      selector: '.jp-DirListing-item[data-file-type="mlir"]',
      rank,
    });
    app.contextMenu.addItem({
      command: "irexplorer:open-dump",
      selector: ".jp-DirListing-item[data-isdir]",
      rank,
    });
  },
};

type Opener = "Path" | "ix.open_dump";

async function explore(app: JupyterFrontEnd, path: string, opener: Opener): Promise<void> {
  const name = PathExt.basename(path);
  // Only the server knows where its root is, so the kernel starts in the file's folder.
  const panel = (await app.commands.execute("console:create", {
    name,
    basePath: PathExt.dirname(path),
    kernelPreference: { name: "python3", language: "python", shutdownOnDispose: true },
  })) as ConsolePanel;
  await panel.sessionContext.ready;
  await panel.console.inject(codeToExplore(name, opener));
}

function codeToExplore(name: string, opener: Opener): string {
  return `${opener === "Path" ? "from pathlib import Path\n" : ""}import irexplorer as ix

explorer = ix.explore(${opener}(${pythonString(name)}))
explorer`;
}

/** JSON's escapes are Python's too. It leaves some unseen characters alone, at which IPython breaks lines. */
function pythonString(text: string): string {
  const escape = (character: string) => `\\U${character.codePointAt(0)!.toString(16).padStart(8, "0")}`;
  return JSON.stringify(text).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, escape);
}

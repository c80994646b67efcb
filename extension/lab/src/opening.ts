// "Open in IR Explorer", in the file browser's menu. The explorer needs a kernel, and a console gives it one
// without leaving a file behind. It also shows the Python that was run, and takes more.

import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { type ConsolePanel, IConsoleTracker } from "@jupyterlab/console";
import { PathExt } from "@jupyterlab/coreutils";
import { IFileBrowserFactory } from "@jupyterlab/filebrowser";

const COMMAND = "irexplorer:open";

export const opening: JupyterFrontEndPlugin<void> = {
  id: "irexplorer:opening",
  description: 'Adds "Open in IR Explorer" to the menu of .mlir files.',
  autoStart: true,
  requires: [IFileBrowserFactory, IConsoleTracker],
  activate(app, browsers: IFileBrowserFactory) {
    app.commands.addCommand(COMMAND, {
      label: "Open in IR Explorer",
      caption: "Step through the compilation of this file, in a console",
      describedBy: { args: { type: "object", properties: {} } },
      async execute() {
        const selected = [...(browsers.tracker.currentWidget?.selectedItems() ?? [])];
        const files = selected.filter((item) => app.docRegistry.getFileTypeForModel(item).name === "mlir");
        await Promise.all(files.map((file) => explore(app, file.path)));
      },
    });
    app.contextMenu.addItem({
      command: COMMAND,
      selector: '.jp-DirListing-item[data-file-type="mlir"]',
      rank: 1.1, // Just under "Open".
    });
  },
};

async function explore(app: JupyterFrontEnd, path: string): Promise<void> {
  const name = PathExt.basename(path);
  // Only the server knows where its root is, so the kernel starts in the file's folder.
  const panel = (await app.commands.execute("console:create", {
    name,
    basePath: PathExt.dirname(path),
    kernelPreference: { name: "python3", language: "python", shutdownOnDispose: true },
  })) as ConsolePanel;
  await panel.sessionContext.ready;
  await panel.console.inject(codeToExplore(name));
}

function codeToExplore(name: string): string {
  return `from pathlib import Path
import irexplorer as ix

explorer = ix.explore(Path(${pythonString(name)}))
explorer`;
}

/** JSON's escapes are Python's too. It leaves some unseen characters alone, at which IPython breaks lines. */
function pythonString(text: string): string {
  const escape = (character: string) => `\\U${character.codePointAt(0)!.toString(16).padStart(8, "0")}`;
  return JSON.stringify(text).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, escape);
}

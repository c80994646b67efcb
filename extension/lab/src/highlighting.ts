// Tells JupyterLab where MLIR is: in `.mlir` files, and in code cells that begin with `%%mlir` or `%%opt`.

import { Compartment, EditorState, type Extension, Prec } from "@codemirror/state";
import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import {
  EditorExtensionRegistry,
  IEditorExtensionRegistry,
  IEditorLanguageRegistry,
} from "@jupyterlab/codemirror";

import { mlir } from "./language";

const MIME_TYPE = "text/x-mlir";

/** IPython allows blank lines above a cell magic. */
const MAGIC = /^\s*%%(?:mlir|opt)(?!\S)/;

/** How much of a cell is searched for its magic, at every key. */
const HEAD_LENGTH = 1000;

/** An editor's language is the one of highest precedence, so the kernel's own can stay where it is. */
const MLIR_INSTEAD = Prec.highest(mlir);
const KERNEL_LANGUAGE: Extension = [];

export const highlighting: JupyterFrontEndPlugin<void> = {
  id: "irexplorer:highlighting",
  description: "Highlights MLIR in .mlir files, and in %%mlir and %%opt cells.",
  autoStart: true,
  requires: [IEditorLanguageRegistry, IEditorExtensionRegistry],
  activate(app, languages: IEditorLanguageRegistry, extensions: IEditorExtensionRegistry) {
    app.docRegistry.addFileType({
      name: "mlir",
      displayName: "MLIR",
      extensions: [".mlir"],
      mimeTypes: [MIME_TYPE],
    });
    languages.addLanguage({ name: "MLIR", mime: MIME_TYPE, extensions: ["mlir"], support: mlir });
    extensions.addExtension({
      name: "irexplorer:magics",
      factory: ({ model: { sharedModel } }) =>
        "cell_type" in sharedModel && sharedModel.cell_type === "code"
          ? EditorExtensionRegistry.createImmutableExtension(followMagic(sharedModel.getSource()))
          : null,
    });
  },
};

/** Switch a cell's whole language, so that toggling a comment and matching brackets follow the colours. */
function followMagic(source: string): Extension {
  const language = new Compartment();
  return [
    language.of(languageOf(source)),
    EditorState.transactionExtender.of(({ docChanged, newDoc, startState }) => {
      if (!docChanged) return null;
      const wanted = languageOf(newDoc.sliceString(0, HEAD_LENGTH));
      return wanted === language.get(startState) ? null : { effects: language.reconfigure(wanted) };
    }),
  ];
}

function languageOf(source: string): Extension {
  return MAGIC.test(source) ? MLIR_INSTEAD : KERNEL_LANGUAGE;
}

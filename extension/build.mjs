// Builds the explorer into the Python package: `explorer.js`, with its styles inside; `graphviz.js`, the
// layout worker; and `loader.js`, the few lines that each widget carries to fetch the explorer.

import { writeFileSync } from "node:fs";
import { build } from "esbuild";
import { licensesOf } from "./licenses.mjs";

const common = {
  bundle: true,
  minify: true,
  target: "es2022",
  charset: "utf8",
  logLevel: "warning",
  metafile: true,
};
const outdir = "../irexplorer/notebook/static";

const styles = await build({ ...common, entryPoints: ["src/styles/index.css"], write: false });
const worker = await build({
  ...common,
  outdir,
  entryPoints: { graphviz: "src/layout/worker.ts" },
  format: "iife",
});
const widget = await build({
  ...common,
  outdir,
  entryPoints: ["src/explorer.tsx", "src/loader.ts"],
  format: "esm",
  define: { STYLES: JSON.stringify(styles.outputFiles[0].text) },
});
writeFileSync(`${outdir}/third-party-licenses.txt`, licensesOf([styles, worker, widget]));

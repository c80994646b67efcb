// Builds the explorer into the Python package: `explorer.js`, which holds everything (styles and the
// layout worker as strings), and `loader.js`, the few lines that each widget carries to fetch it.

import { build } from "esbuild";

const common = { bundle: true, minify: true, target: "es2022", logLevel: "warning" };

async function bundleToText(entryPoint, options) {
  const { outputFiles } = await build({ ...common, ...options, entryPoints: [entryPoint], write: false });
  return JSON.stringify(outputFiles[0].text);
}

await build({
  ...common,
  entryPoints: ["src/explorer.tsx", "src/loader.ts"],
  format: "esm",
  outdir: "../irexplorer/notebook/static",
  define: {
    STYLES: await bundleToText("src/styles/index.css"),
    WORKER_SOURCE: await bundleToText("src/layout/worker.ts", { format: "iife", charset: "utf8" }),
  },
  charset: "utf8",
});

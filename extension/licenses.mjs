// The licences of the npm packages that esbuild put into the bundles.

import { readFileSync } from "node:fs";

// Compiled into @hpcc-js/wasm-graphviz, whose own licence does not mention them.
const INSIDE_WEBASSEMBLY = `graphviz.js also holds, compiled to WebAssembly by @hpcc-js/wasm-graphviz:

Graphviz, under the Eclipse Public License: https://graphviz.org/license/
Its source is at https://gitlab.com/graphviz/graphviz

Expat, under the MIT License: https://github.com/libexpat/libexpat/blob/master/COPYING
`;

/** `results` are those of builds with `metafile: true`. */
export function licensesOf(results) {
  const inputs = results.flatMap((result) => Object.keys(result.metafile.inputs));
  const folders = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  return [...[...folders].sort().map(licenseOf), INSIDE_WEBASSEMBLY].join(`\n${"-".repeat(80)}\n\n`);
}

function licenseOf(folder) {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  return `${name} ${version}\n\n${readFileSync(`${folder}/LICENSE`, "utf8")}`;
}

// The layout worker: DOT in, Graphviz's "plain" format out. Its first message says that it is ready.

import { Graphviz } from "@hpcc-js/wasm-graphviz";

void Graphviz.load().then((graphviz) => {
  self.onmessage = ({ data }: MessageEvent<string>) => self.postMessage(graphviz.dot(data, "plain"));
  self.postMessage("");
});

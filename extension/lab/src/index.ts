// The JupyterLab extension. It only adds comforts: the widget works without it, and shares no code with it.

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";

import { highlighting } from "./highlighting";
import { opening } from "./opening";

const plugins: JupyterFrontEndPlugin<void>[] = [highlighting, opening];

export default plugins;

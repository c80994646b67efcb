site_name: irexplorer
site_description: A machine-learning compiler that explains itself, pass by pass, in Jupyter
strict: true
use_directory_urls: false # So that site/index.html also opens without a server.
hooks: [tools/manual/hooks.py]
exclude_docs: "*.py"
extra_css: [style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # Nothing is fetched from elsewhere.
  icon:
    logo: material/graph-outline
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Light }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

nav:
  - Start:
      - Overview: index.md
      - Getting started: getting-started.md
      - Installing: install.md
      - Figures: performance.md
      - Limits: limits.md
  - Course:
      - The lessons: course.md
      - Teaching: teaching.md
      - A class at once: classroom.md
  - Tasks:
      - Python, magics and irx: usage.md
      - Bring a program:
          - Any model: models.md
          - NumPy: numpy.md
          - PyTorch: pytorch.md
          - JAX: jax.md
          - ONNX: onnx.md
          - Weights: weights.md
          - Dynamic shapes: dynamic-shapes.md
          - Complex numbers: complex.md
      - Explore:
          - The explorer: explorer.md
          - Read the graph: graph.md
          - Ask why not: why.md
          - Compare compilations: comparing.md
          - Open another compiler's dump: dumps.md
          - Use .mlir files in JupyterLab: jupyterlab.md
      - Debug:
          - See values, and find a NaN: values.md
          - Find the pass at fault: bisect.md
      - Change the compiler:
          - Edit a step: editing.md
          - Write your own pass: own-passes.md
          - Schedule a kernel: transform.md
      - Run:
          - Measure time and memory: profiling.md
          - Save programs and traces: files.md
          - Run on a GPU: vulkan.md
          - Use several devices: devices.md
          - Switch on a device: switch.md
  - Reference:
      - Python API: reference/api.md
      - Magics: reference/magics.md
      - The irx command: reference/command.md
      - Ops and types: reference/ops.md
      - Passes: reference/passes.md
      - StableHLO input: input.md
      - Numbers: numbers.md
      - Types on a GPU: gpu-types.md
      - Safety: safety.md
      - Processors and systems: portability.md
  - Inside:
      - Architecture: architecture.md
      - Add an op, a pass, a back end: extending.md
      - Front ends: frontends.md
      - The interpreter: interpreter.md
      - Hoisting into globals: hoisting.md
      - Kernels and caches for each device: caches.md
      - A kernel's own buffers: allocations.md
      - Code generation for a GPU: gpu.md
      - The SPIR-V back end: spirv.md
      - The runtime: runtime.md
      - Testing: testing.md

# repo2docker adds these to an environment that already has JupyterLab.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - nodejs>=20.19 # builds the front end
  - libvulkan-loader
  - mesa-lavapipe # a Vulkan driver that needs no GPU

channels:
  - conda-forge
dependencies:
  - python=3.11
  - nodejs>=20
  - pip
  - mesa-lavapipe
  - libvulkan-loader

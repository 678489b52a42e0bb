# The pins are in constraints.txt. Once this is active: make repro ENV=$CONDA_PREFIX
name: transfer-lib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - make
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]

# The dependencies are stated in pyproject.toml.
name: workbench
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pip
  - pip:
      - -e .[lab]

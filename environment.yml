# cosim with no compiler, on Windows, macOS or Linux. See docs/install.md.
name: cosim
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  # pip knows this build as 3.2.5, which pyproject.toml accepts, so it compiles no other.
  - pybullet=3.25
  - pip
  - pip:
      - --editable .

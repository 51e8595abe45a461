# conda env create -f environment.yml && conda activate reqlib && ./workbook
#
# Python packages have one lock, uv.lock. Inside this environment ./workbook sets them to its versions,
# in place of making a .venv.
name: reqlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - ollama=0.24.0
  - pip
  - pip:
      - --editable .

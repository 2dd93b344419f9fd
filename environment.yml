# The development environment: `make env`. Without libopenblas, qgis_process does not start.
# Python is the version that QGIS ships on Windows; `make test-latest` covers the latest.
# An older sqlite would overwrite the library that GDAL needs.
channels:
  - conda-forge
dependencies:
  - qgis=3.44
  - python=3.12
  - pytorch-cpu
  - libopenblas
  - sqlite>=3.40
  - numba
  - scipy
  - scikit-image
  - safetensors
  - pillow>=11
  - matplotlib-base
  - huggingface_hub
  - pytest
  - pip

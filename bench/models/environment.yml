channels: [conda-forge]
dependencies:
  - python=3.13
  - pytorch-cpu=2.14
  - pip
  - pip:
      - torch-mlir==20261001
      - transformers==5.27.*
      - onnxruntime==1.32.*
      - onnxscript==0.7.*
      - iree-base-compiler==3.14.*
      - iree-base-runtime==3.14.*

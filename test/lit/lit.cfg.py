"""Configures lit. CMake's lit.site.cfg.py sets the paths, then loads this file."""

import os

import lit.formats

config.name = "DeepTile"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = os.path.dirname(__file__)
config.environment["PATH"] = os.pathsep.join([config.llvm_tools, os.environ["PATH"]])

# `--param opt=COMMAND` runs the tests with another mlir-opt that has our passes.
plugin = f'"{config.plugin}"'
opt = lit_config.params.get("opt", f"mlir-opt --load-pass-plugin={plugin}")
config.substitutions += [("%deep-tile-opt", opt), ("%plugin", plugin)]

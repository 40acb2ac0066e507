//===- RandomGraph.h - Draws functions of several products ------*- C++ -*-===//
//
// A Case has one contraction. Here several share their operands, fills and
// results in random ways, and on memrefs overwrite them, which tests when it is
// legal to fold, fuse or move an op.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_RANDOMGRAPH_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_RANDOMGRAPH_H

#include "test/execution/support/RandomCase.h"

namespace deeptile::test {

Program drawGraph(Random &random, const Target &target);

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_RANDOMGRAPH_H

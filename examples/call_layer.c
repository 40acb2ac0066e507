// Calls layer.mlir from C or C++. docs/tool.md has the commands that build it.

#include "layer.h"

#include <stdio.h>

enum { Rows = 3, Inputs = 128, Outputs = 256 };

static float x[Rows][Inputs], weights[Inputs][Outputs], bias[Outputs];
static float y[Rows][Outputs];

int main(void) {
  for (int k = 0; k < Inputs; ++k) {
    for (int row = 0; row < Rows; ++row)
      x[row][k] = (float)row;
    for (int column = 0; column < Outputs; ++column)
      weights[k][column] = 0.5F;
  }
  for (int column = 0; column < Outputs; ++column)
    bias[column] = -1;

  layer(&x[0][0], Rows, &weights[0][0], bias, &y[0][0], Rows);

  for (int row = 0; row < Rows; ++row)
    printf("y[%d][0] = %g\n", row, y[row][0]);
  return 0;
}

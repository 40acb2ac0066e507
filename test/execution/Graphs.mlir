// Programs that PipelineTest.cpp runs through the pipeline and through stock
// lowering. Arguments are random, and each dynamic size is 150.

#id = affine_map<(b, m, n) -> (b, m, n)>
#rows = affine_map<(b, m, n) -> (b, m)>
#id2 = affine_map<(m, n) -> (m, n)>

// PyTorch's attention. The mask leaves row 0 with no keys at all.
func.func @masked_attention(%q: tensor<3x?x8xf32>, %k: tensor<3x8x?xf32>,
                            %v: tensor<3x?x8xf32>) -> tensor<?x24xf32> {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %low = arith.constant 0xFF800000 : f32
  %true = arith.constant true
  %n = tensor.dim %q, %c1 : tensor<3x?x8xf32>
  %square = tensor.empty(%n, %n) : tensor<3x?x?xf32>
  %column = tensor.empty(%n) : tensor<3x?xf32>
  %flags = tensor.empty(%n) : tensor<3x?xi1>
  %heads = tensor.empty(%n) : tensor<3x?x8xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%square : tensor<3x?x?xf32>) -> tensor<3x?x?xf32>
  %qk = linalg.batch_matmul ins(%q, %k : tensor<3x?x8xf32>, tensor<3x8x?xf32>)
          outs(%zeros : tensor<3x?x?xf32>) -> tensor<3x?x?xf32>
  %scores = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%qk : tensor<3x?x?xf32>) outs(%square : tensor<3x?x?xf32>) {
  ^bb0(%x: f32, %out: f32):
    %i = linalg.index 1 : index
    %j = linalg.index 2 : index
    %seen = arith.cmpi ult, %j, %i : index
    %y = arith.select %seen, %x, %low : f32
    linalg.yield %y : f32
  } -> tensor<3x?x?xf32>
  %lows = linalg.fill ins(%low : f32) outs(%column : tensor<3x?xf32>) -> tensor<3x?xf32>
  %max = linalg.reduce { arith.maximumf } ins(%scores : tensor<3x?x?xf32>) outs(%lows : tensor<3x?xf32>) dimensions = [2]
  %maxes = linalg.broadcast ins(%max : tensor<3x?xf32>) outs(%square : tensor<3x?x?xf32>) dimensions = [2]
  %shifted = arith.subf %scores, %maxes : tensor<3x?x?xf32>
  %powers = math.exp %shifted : tensor<3x?x?xf32>
  %none = linalg.fill ins(%zero : f32) outs(%column : tensor<3x?xf32>) -> tensor<3x?xf32>
  %sum = linalg.reduce { arith.addf } ins(%powers : tensor<3x?x?xf32>) outs(%none : tensor<3x?xf32>) dimensions = [2]
  %all = linalg.fill ins(%true : i1) outs(%flags : tensor<3x?xi1>) -> tensor<3x?xi1>
  %masked = linalg.reduce ins(%scores : tensor<3x?x?xf32>) outs(%all : tensor<3x?xi1>) dimensions = [2]
    (%x: f32, %out: i1) {
      %is = arith.cmpf oeq, %x, %low : f32
      %y = arith.andi %is, %out : i1
      linalg.yield %y : i1
    }
  %weights = linalg.generic {indexing_maps = [#id, #rows, #rows, #id], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%powers, %sum, %masked : tensor<3x?x?xf32>, tensor<3x?xf32>, tensor<3x?xi1>) outs(%square : tensor<3x?x?xf32>) {
  ^bb0(%x: f32, %s: f32, %is: i1, %out: f32):
    %share = arith.divf %x, %s : f32
    %y = arith.select %is, %zero, %share : f32
    linalg.yield %y : f32
  } -> tensor<3x?x?xf32>
  %start = linalg.fill ins(%zero : f32) outs(%heads : tensor<3x?x8xf32>) -> tensor<3x?x8xf32>
  %mixed = linalg.batch_matmul ins(%weights, %v : tensor<3x?x?xf32>, tensor<3x?x8xf32>)
             outs(%start : tensor<3x?x8xf32>) -> tensor<3x?x8xf32>
  %positions = tensor.empty(%n) : tensor<?x3x8xf32>
  %turned = linalg.transpose ins(%mixed : tensor<3x?x8xf32>) outs(%positions : tensor<?x3x8xf32>) permutation = [1, 0, 2]
  %c24 = arith.constant 24 : index
  %shape = tensor.from_elements %n, %c24 : tensor<2xindex>
  %y = tensor.reshape %turned(%shape) : (tensor<?x3x8xf32>, tensor<2xindex>) -> tensor<?x24xf32>
  return %y : tensor<?x24xf32>
}

// No block size divides 263, and the product starts from an argument.
func.func @softmax_then_accumulate(%q: tensor<263x8xf32>, %k: tensor<8x70xf32>,
                                   %v: tensor<70x8xf32>) -> tensor<263x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<263x70xf32>
  %scores = linalg.matmul ins(%q, %k : tensor<263x8xf32>, tensor<8x70xf32>)
              outs(%zeros : tensor<263x70xf32>) -> tensor<263x70xf32>
  %empty = tensor.empty() : tensor<263x70xf32>
  %weights = linalg.softmax dimension(1) ins(%scores : tensor<263x70xf32>)
               outs(%empty : tensor<263x70xf32>) -> tensor<263x70xf32>
  %y = linalg.matmul ins(%weights, %v : tensor<263x70xf32>, tensor<70x8xf32>)
         outs(%q : tensor<263x8xf32>) -> tensor<263x8xf32>
  return %y : tensor<263x8xf32>
}

// With no keys the sum is 0, and the answer 0 rather than NaN.
func.func @softmax_of_nothing(%x: tensor<4x?xf32>, %v: tensor<?x5xf32>) -> tensor<4x5xf32> {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : tensor<4x?xf32>
  %c200 = arith.constant 200 : index
  %none = arith.divui %n, %c200 : index
  %scores = tensor.extract_slice %x[0, 0] [4, %none] [1, 1] : tensor<4x?xf32> to tensor<4x?xf32>
  %values = tensor.extract_slice %v[0, 0] [%none, 5] [1, 1] : tensor<?x5xf32> to tensor<?x5xf32>
  %empty = tensor.empty(%none) : tensor<4x?xf32>
  %weights = linalg.softmax dimension(1) ins(%scores : tensor<4x?xf32>) outs(%empty : tensor<4x?xf32>) -> tensor<4x?xf32>
  %zeros = arith.constant dense<0.0> : tensor<4x5xf32>
  %y = linalg.matmul ins(%weights, %values : tensor<4x?xf32>, tensor<?x5xf32>)
         outs(%zeros : tensor<4x5xf32>) -> tensor<4x5xf32>
  return %y : tensor<4x5xf32>
}

func.func @pack_and_unpack(%a: tensor<13x10xf32>, %b: tensor<2x5x8x2xf32>) -> tensor<13x15xf32> {
  %zero = arith.constant 0.0 : f32
  %tiles = tensor.empty() : tensor<4x5x4x2xf32>
  %packed = linalg.pack %a padding_value(%zero : f32) inner_dims_pos = [0, 1] inner_tiles = [4, 2]
              into %tiles : tensor<13x10xf32> -> tensor<4x5x4x2xf32>
  %zeros = arith.constant dense<0.0> : tensor<4x2x4x8xf32>
  %product = linalg.mmt4d ins(%packed, %b : tensor<4x5x4x2xf32>, tensor<2x5x8x2xf32>)
               outs(%zeros : tensor<4x2x4x8xf32>) -> tensor<4x2x4x8xf32>
  %plain = tensor.empty() : tensor<13x15xf32>
  %y = linalg.unpack %product inner_dims_pos = [0, 1] inner_tiles = [4, 8]
         into %plain : tensor<4x2x4x8xf32> -> tensor<13x15xf32>
  return %y : tensor<13x15xf32>
}

func.func @pad_and_concat(%a: tensor<?x5xf32>, %b: tensor<?x7xf32>) -> tensor<?x15xf32> {
  %twice = arith.addf %a, %a : tensor<?x5xf32>
  %both = tensor.concat dim(1) %twice, %b : (tensor<?x5xf32>, tensor<?x7xf32>) -> tensor<?x12xf32>
  %half = arith.constant 0.5 : f32
  %y = tensor.pad %both low[1, 1] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %half : f32
  } : tensor<?x12xf32> to tensor<?x15xf32>
  return %y : tensor<?x15xf32>
}

// The op writes only the diagonal, so the rest of its start must survive.
func.func @diagonal(%a: tensor<6x6xf32>, %d: tensor<6xf32>) -> tensor<6x6xf32> {
  %twice = arith.addf %a, %a : tensor<6x6xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%d : tensor<6xf32>) outs(%twice : tensor<6x6xf32>) {
  ^bb0(%x: f32, %out: f32):
    linalg.yield %x : f32
  } -> tensor<6x6xf32>
  return %y : tensor<6x6xf32>
}

// One gather follows its loops over a whole tensor, and one over a part.
func.func @gathers(%a: tensor<?x4xf32>, %b: tensor<9x200xf32>) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : tensor<?x4xf32>
  %empty = tensor.empty(%n) : tensor<?x4xf32>
  %y = linalg.generic {indexing_maps = [#id2], iterator_types = ["parallel", "parallel"]} outs(%empty : tensor<?x4xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %single = arith.cmpi eq, %n, %c1 : index
    %row = arith.select %single, %c0, %i : index
    %whole = tensor.extract %a[%row, %j] : tensor<?x4xf32>
    %part = tensor.extract %b[%j, %i] : tensor<9x200xf32>
    %sum = arith.addf %whole, %part : f32
    linalg.yield %sum : f32
  } -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}

func.func private @step(%x: tensor<9x9xf32>, %w: tensor<9x9xf32>) -> tensor<9x9xf32> {
  %product = linalg.matmul ins(%x, %w : tensor<9x9xf32>, tensor<9x9xf32>) outs(%x : tensor<9x9xf32>) -> tensor<9x9xf32>
  %y = math.tanh %product : tensor<9x9xf32>
  return %y : tensor<9x9xf32>
}

// Buffers that cross loops, branches and calls.
func.func @control_flow(%x: tensor<9x9xf32>, %w: tensor<9x9xf32>) -> (tensor<9x9xf32>, tensor<9x9xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %y:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%now = %x, %before = %w) -> (tensor<9x9xf32>, tensor<9x9xf32>) {
    %second = arith.cmpi eq, %i, %c1 : index
    %next = scf.if %second -> tensor<9x9xf32> {
      scf.yield %before : tensor<9x9xf32>
    } else {
      %stepped = func.call @step(%now, %w) : (tensor<9x9xf32>, tensor<9x9xf32>) -> tensor<9x9xf32>
      scf.yield %stepped : tensor<9x9xf32>
    }
    scf.yield %next, %now : tensor<9x9xf32>, tensor<9x9xf32>
  }
  return %y#0, %y#1 : tensor<9x9xf32>, tensor<9x9xf32>
}

// A product, a constant and a size that later blocks use.
func.func @branches(%x: tensor<?x9xf32>, %w: tensor<9x9xf32>, %flag: i1) -> tensor<?x9xf32> {
  %product = linalg.matmul ins(%x, %w : tensor<?x9xf32>, tensor<9x9xf32>) outs(%x : tensor<?x9xf32>) -> tensor<?x9xf32>
  %size = math.absf %product : tensor<?x9xf32>
  cf.cond_br %flag, ^again, ^done(%size : tensor<?x9xf32>)
^again:
  %powers = math.exp %x : tensor<?x9xf32>
  %next = linalg.matmul ins(%powers, %w : tensor<?x9xf32>, tensor<9x9xf32>) outs(%product : tensor<?x9xf32>) -> tensor<?x9xf32>
  cf.br ^done(%next : tensor<?x9xf32>)
^done(%y: tensor<?x9xf32>):
  return %y : tensor<?x9xf32>
}

// Each operand of the product is a broadcast.
func.func @broadcast_factors(%row: tensor<20xf32>, %column: tensor<17xf32>) -> tensor<11x17xf32> {
  %left = tensor.empty() : tensor<11x20xf32>
  %right = tensor.empty() : tensor<20x17xf32>
  %a = linalg.broadcast ins(%row : tensor<20xf32>) outs(%left : tensor<11x20xf32>) dimensions = [0]
  %b = linalg.broadcast ins(%column : tensor<17xf32>) outs(%right : tensor<20x17xf32>) dimensions = [0]
  %ones = arith.constant dense<1.0> : tensor<11x17xf32>
  %y = linalg.matmul ins(%a, %b : tensor<11x20xf32>, tensor<20x17xf32>) outs(%ones : tensor<11x17xf32>) -> tensor<11x17xf32>
  return %y : tensor<11x17xf32>
}

// Bounds and steps that divide nothing, and scratch too large for the stack.
func.func @parallel_loops(%x: tensor<?x40xf32>) -> tensor<?x40xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x40xf32>
  %y = scf.forall (%i, %j) = (3, 1) to (%n, 38) step (47, 5) shared_outs(%out = %x) -> tensor<?x40xf32> {
    %pair = tensor.extract_slice %x[%i, %j] [1, 2] [1, 1] : tensor<?x40xf32> to tensor<2xf32>
    %wide = tensor.empty() : tensor<2x16384xf32>
    %copies = linalg.broadcast ins(%pair : tensor<2xf32>) outs(%wide : tensor<2x16384xf32>) dimensions = [1]
    %last = tensor.extract_slice %copies[0, %i] [2, 1] [1, 1] : tensor<2x16384xf32> to tensor<2xf32>
    %square = arith.mulf %last, %pair : tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %square into %out[%i, %j] [1, 2] [1, 1] : tensor<2xf32> into tensor<?x40xf32>
    }
  }
  return %y : tensor<?x40xf32>
}

// The product goes to one row, and the fill to all of them.
func.func @first_row(%x: tensor<5xf32>, %w: tensor<5x8xf32>, %start: f32) -> tensor<4x8xf32> {
  %empty = tensor.empty() : tensor<4x8xf32>
  %filled = linalg.fill ins(%start : f32) outs(%empty : tensor<4x8xf32>) -> tensor<4x8xf32>
  %y = linalg.generic {iterator_types = ["parallel", "reduction"], indexing_maps = [
      affine_map<(n, k) -> (k)>, affine_map<(n, k) -> (k, n)>, affine_map<(n, k) -> (0, n)>]}
      ins(%x, %w : tensor<5xf32>, tensor<5x8xf32>) outs(%filled : tensor<4x8xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %product = arith.mulf %a, %b : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

func.func @single_number(%x: tensor<5x1xf32>) -> tensor<5x1xf32> {
  %bias = arith.constant dense_resource<bias> : tensor<1xf32>
  %empty = tensor.empty() : tensor<5x1xf32>
  %biases = linalg.broadcast ins(%bias : tensor<1xf32>) outs(%empty : tensor<5x1xf32>) dimensions = [0]
  %y = arith.addf %x, %biases : tensor<5x1xf32>
  return %y : tensor<5x1xf32>
}

{-# dialect_resources: { builtin: { bias: "0x040000000000C03F" } } #-}

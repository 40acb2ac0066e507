"""The ops around contractions, where upstream's own lowering is wrong or missing."""

import itertools

import numpy as np
from programs import IDENTITY, ProgramTest, numbers, to_bf16

V, D = "tensor<?xf32>", "tensor<?x?xf32>"


def type_of(shape, element="f32"):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


class Windows(ProgramTest):
    def test_one_output_reads_only_its_window(self):
        for size, stride, dilation in [(5, 2, 1), ("?", 3, 1), (5, 1, 2)]:
            x, y = type_of([2, size, 3]), type_of([2, 1, 3])
            source = f"""func.func @f(%x: {x}, %y: {y}) -> {y} {{
              %negated = arith.negf %x : {x}
              %window = tensor.empty() : tensor<2xf32>
              %r = linalg.pooling_nwc_sum {{strides = dense<{stride}> : tensor<1xi64>,
                                            dilations = dense<{dilation}> : tensor<1xi64>}}
                ins(%negated, %window : {x}, tensor<2xf32>) outs(%y : {y}) -> {y}
              return %r : {y}
            }}"""
            image, start = numbers(2, 5, 3), numbers(2, 1, 3)
            expected = start - image[:, [0]] - image[:, [dilation]]
            self.assert_gives(source, [image, start], expected)

    def test_a_window_of_one_reads_only_as_far_as_the_outputs(self):
        x, w, y = type_of([1, "?", 3]), type_of([1, 3, 2]), type_of([1, "?", 2])
        source = f"""func.func @f(%x: {x}, %w: {w}, %y: {y}) -> {y} {{
          %negated = arith.negf %x : {x}
          %r = linalg.conv_1d_nwc_wcf ins(%negated, %w : {x}, {w}) outs(%y : {y}) -> {y}
          return %r : {y}
        }}"""
        image, weights, start = numbers(1, 9, 3), numbers(1, 3, 2), numbers(1, 4, 2)
        self.assert_gives(source, [image, weights, start], start - image[:, :4] @ weights[0])


class Layouts(ProgramTest):
    def test_negative_padding_crops(self):
        for low, high in [(-1, 1), (2, -2), (-1, -2), (-6, 5), (6, -7), (1, 2)]:
            size = 4 + low + high
            expected = [i - low + 1 if 0 <= i - low < 4 else -i for i in range(size)]
            for x, y, amounts in [
                (type_of([4]), type_of([size]), f"low[{low}] high[{high}]"),
                (V, V, "low[%low] high[%high]"),
            ]:
                source = f"""func.func @f(%x: {x}, %low: index, %high: index) -> {y} {{
                  %r = tensor.pad %x {amounts} {{
                  ^body(%i: index):
                    %whole = arith.index_cast %i : index to i32
                    %real = arith.sitofp %whole : i32 to f32
                    %filler = arith.negf %real : f32
                    tensor.yield %filler : f32
                  }} : {x} to {y}
                  return %r : {y}
                }}"""
                with self.subTest(low=low, high=high, type=x):
                    self.assert_gives(source, [numbers(4), np.int64(low), np.int64(high)], expected)

    def test_unit_dimensions_are_packed_and_unpacked(self):
        for shape, order in itertools.product([(1, 2, 1), (2, 1, 3), (1, 1, 4)], [(0, 1), (2, 0)]):
            outer = [1 if dim in order else size for dim, size in enumerate(shape)]
            x, packed = type_of(shape), type_of([*outer, 4, 2 + 2 * order[1]])
            tiles = f"inner_dims_pos = {list(order)} inner_tiles = [4, {2 + 2 * order[1]}]"
            source = f"""func.func @f(%x: {x}, %tiles: {packed}) -> ({packed}, {x}) {{
              %zero = arith.constant 0.0 : f32
              %p = linalg.pack %x padding_value(%zero : f32) {tiles} into %tiles : {x} -> {packed}
              %u = linalg.unpack %tiles {tiles} into %x : {packed} -> {x}
              return %p, %u : {packed}, {x}
            }}"""
            plain, tiled = numbers(*shape), numbers(*outer, 4, 2 + 2 * order[1])
            expected, unpacked = np.zeros_like(tiled), np.zeros_like(plain)
            for at in np.ndindex(shape):
                place = (
                    *(i % size for i, size in zip(at, outer, strict=True)),
                    *np.take(at, order),
                )
                expected[place], unpacked[at] = plain[at], tiled[place]
            with self.subTest(shape=shape, order=order):
                self.assert_gives(source, [plain, tiled], expected, unpacked)

    def test_a_result_keeps_the_part_that_its_loops_do_not_reach(self):
        x, y = type_of([1, 3]), type_of(["?", 1])
        source = f"""func.func @f(%x: {x}, %y: {y}) -> {y} {{
          %negated = arith.negf %x : {x}
          %r = linalg.generic {{indexing_maps = [{IDENTITY}, affine_map<(i, j) -> (0, i)>],
                                iterator_types = ["parallel", "reduction"]}}
              ins(%negated : {x}) outs(%y : {y}) {{
          ^body(%term: f32, %sum: f32):
            %new = arith.addf %sum, %term : f32
            linalg.yield %new : f32
          }} -> {y}
          return %r : {y}
        }}"""
        self.assert_gives(source, [numbers(1, 3), numbers(2, 1)], [[-5], [2]])

    def test_a_slice_drops_the_same_dimension_once_its_sizes_are_known(self):
        cube = type_of([2, 3, 4])
        source = f"""func.func @f(%x: {cube}, %y: {D}) -> ({D}, {cube}) {{
          %one = arith.constant 1 : index
          %three = arith.constant 3 : index
          %part = tensor.extract_slice %x[1, 0, 2] [%one, %three, 1] [1, 1, 1] : {cube} to {D}
          %sum = arith.addf %part, %y : {D}
          %r = tensor.insert_slice %sum into %x[0, 0, 1] [%one, %three, 1] [1, 1, 1]
            : {D} into {cube}
          return %sum, %r : {D}, {cube}
        }}"""
        x, y = numbers(2, 3, 4), numbers(1, 3)
        updated = x.copy()
        updated[:1, :, 1] = x[1:, :, 2] + y
        self.assert_gives(source, [x, y], x[1:, :, 2] + y, updated)

    def test_one_dimension_is_split_into_dynamic_ones(self):
        cube = "tensor<?x2x?xf32>"
        source = f"""func.func @f(%x: {D}, %y: {V}, %m: index, %n: index) -> {cube} {{
          %negated = arith.negf %x : {D}
          %flat = tensor.collapse_shape %negated [[0, 1]] : {D} into {V}
          %sum = arith.addf %flat, %y : {V}
          %two = arith.constant 2 : index
          %r = tensor.expand_shape %sum [[0, 1, 2]] output_shape [%m, %two, %n] : {V} into {cube}
          return %r : {cube}
        }}"""
        inputs = [numbers(5, 6), 3 * numbers(30), np.int64(3), np.int64(5)]
        self.assert_gives(source, inputs, 2 * numbers(3, 2, 5))


class Numerics(ProgramTest):
    def test_half_precision_sums_do_not_stall(self):
        bodies = {
            "%s = arith.addf %out, %x : T": 4096,
            "%s = arith.subf %out, %x : T": -4096,
            "%a = arith.addf %x, %out : T\n %s = arith.addf %a, %x : T": 8192,
            "%a = arith.addf %x, %out : T\n %c = arith.cmpf oeq, %x, %x : T\n"
            "%s = arith.select %c, %a, %out : T": 4096,
            "%o = arith.extf %out : T to f32\n %w = arith.extf %x : T to f32\n"
            "%a = arith.addf %o, %w : f32\n %s = arith.truncf %a : f32 to T": 4096,
        }
        for (body, total), (element, make) in itertools.product(
            bodies.items(), [("bf16", to_bf16), ("f16", lambda x: x.astype("float16"))]
        ):
            x, y = type_of([4096, 3], element), type_of([3], element)
            source = f"""func.func @f(%x: {x}, %y: {y}) -> {y} {{
              %r = linalg.generic {{indexing_maps = [{IDENTITY}, affine_map<(i, j) -> (j)>],
                                    iterator_types = ["reduction", "parallel"]}}
                  ins(%x : {x}) outs(%y : {y}) {{
              ^body(%x0: T, %out: T):
                {body.replace("%x", "%x0")}
                linalg.yield %s : T
              }} -> {y}
              return %r : {y}
            }}""".replace("T", element)
            with self.subTest(body=body, element=element):
                self.assert_gives(
                    source, [make(np.ones((4096, 3))), make(np.zeros(3))], [total] * 3
                )

    def test_half_precision_windows_do_not_stall(self):
        x, w, y = (type_of([size], "bf16") for size in (1026, 1024, 3))
        source = f"""func.func @f(%x: {x}, %w: {w}, %y: {y}) -> {y} {{
          %r = linalg.conv_1d ins(%x, %w : {x}, {w}) outs(%y : {y}) -> {y}
          return %r : {y}
        }}"""
        inputs = [to_bf16(np.ones(1026)), to_bf16(np.ones(1024)), to_bf16(np.zeros(3))]
        self.assert_gives(source, inputs, [1024] * 3)

    def test_a_softmax_may_sum_past_the_largest_f16(self):
        x = type_of([1 << 17, 2], "f16")
        source = f"""func.func @f(%x: {x}) -> {x} {{
          %r = linalg.softmax dimension(0) ins(%x : {x}) outs(%x : {x}) -> {x}
          return %r : {x}
        }}"""
        self.assert_gives(source, [np.ones((1 << 17, 2), "float16")], np.full((1 << 17, 2), 2**-17))

    def test_constant_powers_are_right_at_special_values(self):
        x = np.array([-np.inf, -4, -0.0, 0, 16, np.inf, np.nan], "float32")
        for exponent in (0.5, -0.5, 0.75, 2.0, 3.0, -1.0):
            source = f"""func.func @f(%x: tensor<7xf32>) -> (tensor<7xf32>, tensor<7xf32>) {{
              %exponent = arith.constant dense<{exponent}> : tensor<7xf32>
              %r = math.powf %x, %exponent : tensor<7xf32>
              %inverse = arith.divf %exponent, %r : tensor<7xf32>
              return %r, %inverse : tensor<7xf32>, tensor<7xf32>
            }}"""
            with self.subTest(exponent), np.errstate(all="ignore"):
                # NumPy takes a scalar exponent of 0.5 for a square root.
                power = np.power(x, np.full(7, exponent, "float32"))
                self.assert_gives(source, [x], power, exponent / power, tolerance=1e-6)


class Accepted(ProgramTest):
    def test_branches_may_loop_and_return_early(self):
        source = f"""func.func @f(%x: {V}, %n: i32) -> {V} {{
          %zero = arith.constant 0 : i32
          %one = arith.constant 1 : i32
          %negative = arith.cmpi slt, %n, %zero : i32
          cf.cond_br %negative, ^early, ^loop(%n, %x : i32, {V})
        ^early:
          %negated = arith.negf %x : {V}
          return %negated : {V}
        ^loop(%left: i32, %y: {V}):
          %done = arith.cmpi eq, %left, %zero : i32
          cf.cond_br %done, ^end, ^step
        ^step:
          %longer = tensor.concat dim(0) %y, %x : ({V}, {V}) -> {V}
          %less = arith.subi %left, %one : i32
          cf.br ^loop(%less, %longer : i32, {V})
        ^end:
          return %y : {V}
        }}"""
        for count, expected in [(-1, [-1, -2]), (0, [1, 2]), (2, [1, 2] * 3)]:
            self.assert_gives(source, [numbers(2), np.int32(count)], expected)

    def test_affine_loops_may_carry_tensors(self):
        source = f"""func.func @f(%x: {V}) -> {V} {{
          %r = affine.for %i = 0 to 3 iter_args(%sum = %x) -> {V} {{
            %next = arith.addf %sum, %x : {V}
            affine.yield %next : {V}
          }}
          return %r : {V}
        }}"""
        self.assert_gives(source, [numbers(5)], 4 * numbers(5))

    def test_a_fill_is_converted_by_a_copy(self):
        source = """func.func @f(%x: tensor<3xf32>, %v: f32) -> tensor<3xi8> {
          %filled = linalg.fill ins(%v : f32) outs(%x : tensor<3xf32>) -> tensor<3xf32>
          %y = tensor.empty() : tensor<3xi8>
          %r = linalg.copy ins(%filled : tensor<3xf32>) outs(%y : tensor<3xi8>) -> tensor<3xi8>
          return %r : tensor<3xi8>
        }"""
        self.assert_gives(source, [numbers(3), np.float32(-2.5)], [-2] * 3)

    def test_gather_and_scatter(self):
        whole, at = "tensor<4x3x?xf32>", "tensor<2x2xi64>"
        for parts, shape in [("tensor<2x3xf32>", (2, 3)), ("tensor<2x1x3x1xf32>", (2, 1, 3, 1))]:
            source = f"""
            func.func @f(%x: {whole}, %at: {at}, %new: {parts}) -> ({parts}, {whole}) {{
              %g = tensor.gather %x[%at] gather_dims([0, 2]) : ({whole}, {at}) -> {parts}
              %s = tensor.scatter %new into %x[%at] scatter_dims([0, 2]) unique
                : ({parts}, {whole}, {at}) -> {whole}
              return %g, %s : {parts}, {whole}
            }}"""
            x, new = numbers(4, 3, 5), -numbers(*shape)
            scattered = x.copy()
            scattered[[3, 0], :, [1, 4]] = new.reshape(2, 3)
            inputs = [x, np.array([[3, 1], [0, 4]]), new]
            self.assert_gives(source, inputs, x[[3, 0], :, [1, 4]].reshape(shape), scattered)

    def test_bitcasts_keep_the_bits(self):
        source = f"""func.func @f(%x: {V}) -> tensor<?xi32> {{
          %unsigned = tensor.bitcast %x : {V} to tensor<?xui32>
          %r = tensor.bitcast %unsigned : tensor<?xui32> to tensor<?xi32>
          return %r : tensor<?xi32>
        }}"""
        self.assert_gives(source, [numbers(37, start=-9)], numbers(37, start=-9).view("int32"))

    def test_resources_of_every_type_can_be_checked(self):
        resources = [
            ("3xi1", "01000000010001", [True, False, True]),
            ("f32", "0400000000002040", 2.5),
            ("2xi4", "010000000307", [3, 7]),
            ("1xcomplex<f32>", "040000000000803F00000040", [1 + 2j]),
        ]
        for shape, data, expected in resources:
            source = f"""func.func @f() -> tensor<{shape}> {{
              %r = arith.constant dense_resource<r> : tensor<{shape}>
              return %r : tensor<{shape}>
            }}
            {{-# dialect_resources: {{ builtin: {{ r: "0x{data}" }} }} #-}}"""
            with self.subTest(shape):
                self.assert_gives(source, [], expected)

    def test_branches_may_give_views_with_different_layouts(self):
        source = """func.func @f(%x: tensor<3x5xf32>, %y: tensor<f32>, %at: tensor<index>)
            -> tensor<1xf32> {
          %i = tensor.extract %at[] : tensor<index>
          %zero = arith.constant 0 : index
          %inside = arith.cmpi ne, %i, %zero : index
          %r = scf.if %inside -> tensor<1xf32> {
            %n = arith.negf %x : tensor<3x5xf32>
            %one = tensor.extract_slice %n[%i, %i] [1, 1] [1, 1] : tensor<3x5xf32> to tensor<f32>
            %view = tensor.expand_shape %one [] output_shape [1] : tensor<f32> into tensor<1xf32>
            scf.yield %view : tensor<1xf32>
          } else {
            %empty = tensor.empty() : tensor<f32>
            %one = linalg.negf ins(%y : tensor<f32>) outs(%empty : tensor<f32>) -> tensor<f32>
            %view = tensor.expand_shape %one [] output_shape [1] : tensor<f32> into tensor<1xf32>
            scf.yield %view : tensor<1xf32>
          }
          return %r : tensor<1xf32>
        }"""
        x, y = numbers(3, 5), np.array(7, "float32")
        self.assert_gives(source, [x, y, np.array(2)], -x[2, 2:3])
        self.assert_gives(source, [x, y, np.array(0)], [-7])

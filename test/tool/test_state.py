"""A tensor is a value, whatever happens later to the memory that it came from."""

import numpy as np
from programs import ProgramTest, numbers

T, M = "tensor<4x4xf32>", "memref<4x4xf32>"
STORE = "bufferization.materialize_in_destination"
X, Y = numbers(4, 4), numbers(4, 4, start=-20)


def view(memref, flags="restrict"):
    return f"bufferization.to_tensor {memref} {flags} : {M} to {T}"


def store(value, memref, flags="writable"):
    return f"{STORE} {value} in {flags} {memref} : ({T}, {M}) -> ()"


def square(x):
    return f"""%zeros = arith.constant dense<0.0> : {T}
      %product = linalg.matmul ins({x}, {x} : {T}, {T}) outs(%zeros : {T}) -> {T}"""


class Memrefs(ProgramTest):
    def test_a_read_stays_before_a_store(self):
        writes = [
            store("%y", "%m"),
            f"linalg.fill ins(%one : f32) outs(%m : {M})",
            f"func.call @clear(%m) : ({M}) -> ()",
            f"affine.for %i = 0 to 4 {{ affine.store %one, %m[%i, %i] : {M} }}",
        ]
        left = [Y, np.ones((4, 4)), np.zeros((4, 4)), np.where(np.eye(4), 1, X)]
        # The first is moved by fusion, and the second to its epilogue.
        reads = [(f"%product = arith.addf %t, %t : {T}", X + X), (square("%t"), X @ X)]
        for write, after in zip(writes, left, strict=True):
            for read, value in reads:
                source = f"""
                func.func private @clear(%m: {M}) {{
                  %zero = arith.constant 0.0 : f32
                  linalg.fill ins(%zero : f32) outs(%m : {M})
                  return
                }}
                func.func @f(%m: {M}, %y: {T}) -> {T} {{
                  %one = arith.constant 1.0 : f32
                  %t = {view("%m")}
                  {read}
                  {write}
                  %r = arith.negf %product : {T}
                  return %r : {T}
                }}"""
                with self.subTest(write=write, read=read):
                    self.assert_gives(source, [X, Y], -value, after)

    def test_a_result_is_not_computed_over_its_own_input(self):
        source = f"""func.func @f(%m: {M}) {{
          %t = {view("%m")}
          {square("%t")}
          {store("%product", "%m", "restrict writable")}
          return
        }}"""
        self.assert_gives(source, [X], X @ X)

    def test_a_result_is_not_computed_in_a_memref_that_is_still_read(self):
        source = f"""func.func @f(%m: {M}, %y: {T}) -> f32 {{
          %c0 = arith.constant 0 : index
          %sum = arith.addf %y, %y : {T}
          %twice = linalg.matmul ins(%y, %y : {T}, {T}) outs(%sum : {T}) -> {T}
          %old = memref.load %m[%c0, %c0] : {M}
          {store("%twice", "%m", "restrict writable")}
          return %old : f32
        }}"""
        self.assert_gives(source, [X, Y], X[0, 0], Y @ Y + Y + Y)

    def test_a_store_that_does_not_happen_writes_nothing(self):
        source = f"""func.func @f(%m: {M}, %y: {T}, %go: i1) -> {T} {{
          {square("%y")}
          scf.if %go {{ {store("%product", "%m", "restrict writable")} }}
          return %product : {T}
        }}"""
        self.assert_gives(source, [X, Y, np.array(False)], Y @ Y, X)

    def test_a_part_is_stored_over_its_neighbour(self):
        source = """func.func @f(%m: memref<100xf32>) {
          %t = bufferization.to_tensor %m restrict : memref<100xf32> to tensor<100xf32>
          %head = tensor.extract_slice %t[0] [99] [1] : tensor<100xf32> to tensor<99xf32>
          %tail = memref.subview %m[1] [99] [1]
            : memref<100xf32> to memref<99xf32, strided<[1], offset: 1>>
          bufferization.materialize_in_destination %head in writable %tail
            : (tensor<99xf32>, memref<99xf32, strided<[1], offset: 1>>) -> ()
          return
        }"""
        self.assert_gives(source, [numbers(100)], np.r_[1, 1:100])

    def test_a_memref_is_reversed_in_place(self):
        source = """func.func @f(%m: memref<99xf32>) {
          %t = bufferization.to_tensor %m restrict : memref<99xf32> to tensor<99xf32>
          %back = tensor.extract_slice %t[98] [99] [-1] : tensor<99xf32> to tensor<99xf32>
          bufferization.materialize_in_destination %back in writable %m
            : (tensor<99xf32>, memref<99xf32>) -> ()
          return
        }"""
        self.assert_gives(source, [numbers(99)], numbers(99)[::-1])

    def test_two_tensors_may_come_from_one_memref(self):
        source = f"""func.func @f(%m: {M}, %v: f32) -> ({T}, {T}) {{
          %c0 = arith.constant 0 : index
          %first = {view("%m", "writable")}
          %second = {view("%m", "")}
          %new = tensor.insert %v into %first[%c0, %c0] : {T}
          return %new, %second : {T}, {T}
        }}"""
        self.assert_gives(source, [X, np.float32(7)], np.where(X == 1, 7, X), X)

    def test_a_stored_value_is_not_updated_in_its_memref(self):
        source = f"""func.func @f(%m: {M}, %y: {T}, %v: f32) -> {T} {{
          %c0 = arith.constant 0 : index
          {square("%y")}
          {store("%product", "%m", "restrict writable")}
          %new = tensor.insert %v into %product[%c0, %c0] : {T}
          return %new : {T}
        }}"""
        new = Y @ Y
        new[0, 0] = 7
        self.assert_gives(source, [X, Y, np.float32(7)], new, Y @ Y)

    def test_a_read_only_memref_keeps_its_tensors_value(self):
        source = f"""func.func @f(%x: {T}, %v: f32) -> ({T}, f32) {{
          %c0 = arith.constant 0 : index
          %old = arith.addf %x, %x : {T}
          %m = bufferization.to_buffer %old read_only : {T} to {M}
          %new = tensor.insert %v into %old[%c0, %c0] : {T}
          %first = memref.load %m[%c0, %c0] : {M}
          return %new, %first : {T}, f32
        }}"""
        self.assert_gives(source, [X, np.float32(7)], np.where(X == 1, 7, X + X), 2)


class Tensors(ProgramTest):
    def test_a_value_and_its_update_are_both_returned(self):
        new = np.where(X == 1, 7, X + X)
        for results, expected in [("%new, %old", (new, X + X)), ("%old, %new", (X + X, new))]:
            source = f"""func.func @f(%x: {T}, %v: f32) -> ({T}, {T}) {{
              %c0 = arith.constant 0 : index
              %old = arith.addf %x, %x : {T}
              %new = tensor.insert %v into %old[%c0, %c0] : {T}
              return {results} : {T}, {T}
            }}"""
            self.assert_gives(source, [X, np.float32(7)], *expected)

    def test_a_writable_argument_is_read_before_it_is_overwritten(self):
        source = f"""
        func.func @f(%x: {T} {{bufferization.writable = true}}, %y: {T}) -> ({T}, {T}) {{
          {square("%x")}
          %stored = {STORE} %y in %x : ({T}, {T}) -> {T}
          %r = arith.negf %product : {T}
          return %r, %stored : {T}, {T}
        }}"""
        self.assert_gives(source, [X, Y], -X @ X, Y)

    def test_a_tensor_is_stored_in_a_part_of_a_memrefs_tensor(self):
        source = f"""func.func @f(%m: {M}, %row: tensor<4xf32>) -> {T} {{
          %t = {view("%m", "restrict writable")}
          {square("%t")}
          %part = tensor.extract_slice %t[2, 0] [1, 4] [1, 1] : {T} to tensor<4xf32>
          %stored = {STORE} %row in %part : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
          %r = arith.negf %product : {T}
          return %r : {T}
        }}"""
        self.assert_gives(source, [X, Y[0]], -X @ X, np.stack([X[0], X[1], Y[0], X[3]]))

    def test_a_long_chain_of_updates_keeps_its_earlier_states(self):
        steps, states = [], [X]
        for i in range(50):
            steps.append(
                f"%t{i + 1} = tensor.insert_slice %row into %t{i}[{i % 4}, {i % 3}] [1, 2] [1, 1]"
                f" : tensor<2xf32> into {T}"
            )
            states.append(states[-1].copy())
            states[-1][i % 4, i % 3 : i % 3 + 2] = Y[0, :2]
        for kept in (0, 15, 16, 32):
            source = f"""func.func @f(%t0: {T}, %row: tensor<2xf32>) -> ({T}, {T}) {{
              {" ".join(steps)}
              return %t50, %t{kept} : {T}, {T}
            }}"""
            self.assert_gives(source, [X, Y[0, :2]], states[50], states[kept])

    def test_a_tensor_with_many_readers_is_updated_among_them(self):
        reads = [f"%e{i} = tensor.extract %old[%c0, %at{i}] : {T}" for i in range(80)]
        places = [f"%at{i} = arith.addi %at{i - 1}, %step : index" for i in range(1, 80)]
        source = f"""func.func @f(%x: {T}, %v: f32, %step: index) -> ({T}, tensor<80xf32>) {{
          %c0 = arith.constant 0 : index
          %at0 = arith.constant 0 : index
          {" ".join(places)}
          %old = arith.addf %x, %x : {T}
          %new = tensor.insert %v into %old[%c0, %c0] : {T}
          {" ".join(reads)}
          %all = tensor.from_elements {", ".join(f"%e{i}" for i in range(80))} : tensor<80xf32>
          return %new, %all : {T}, tensor<80xf32>
        }}"""
        inputs = [X, np.float32(7), np.int64(0)]
        self.assert_gives(source, inputs, np.where(X == 1, 7, X + X), np.full(80, 2))


class Globals(ProgramTest):
    def test_each_load_sees_the_stores_before_it(self):
        source = f"""
        ml_program.global private mutable @sum(dense<3.0> : {T}) : {T}
        ml_program.global private mutable @calls : i32
        ml_program.global private @step(dense<0.5> : {T}) : {T}
        func.func private @add(%x: {T}) {{
          %old = ml_program.global_load @sum : {T}
          %new = arith.addf %old, %x : {T}
          ml_program.global_store @sum = %new : {T}
          %count = ml_program.global_load @calls : i32
          %one = arith.constant 1 : i32
          %more = arith.addi %count, %one : i32
          ml_program.global_store @calls = %more : i32
          return
        }}
        func.func @f(%x: {T}) -> ({T}, {T}, {T}, i32) {{
          %first = ml_program.global_load @sum : {T}
          func.call @add(%x) : ({T}) -> ()
          %second = ml_program.global_load @sum : {T}
          %step = ml_program.global_load_const @step : {T}
          func.call @add(%step) : ({T}) -> ()
          %third = ml_program.global_load @sum : {T}
          %count = ml_program.global_load @calls : i32
          return %first, %second, %third, %count : {T}, {T}, {T}, i32
        }}"""
        self.assert_gives(source, [X], np.full((4, 4), 3), X + 3, X + 3.5, 2)

    def test_a_load_is_carried_round_a_loop(self):
        source = f"""
        ml_program.global private mutable @g(dense<1.0> : {T}) : {T}
        func.func @f(%x: {T}) -> {T} {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c3 = arith.constant 3 : index
          %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%before = %x) -> {T} {{
            %now = ml_program.global_load @g : {T}
            %next = arith.addf %now, %before : {T}
            ml_program.global_store @g = %next : {T}
            scf.yield %now : {T}
          }}
          return %last : {T}
        }}"""
        self.assert_gives(source, [X], X + 2)

    def test_a_global_of_dynamic_size_is_refused(self):
        source = """ml_program.global private mutable @g : tensor<?xf32>
        func.func @f() -> tensor<?xf32> {
          %g = ml_program.global_load @g : tensor<?xf32>
          return %g : tensor<?xf32>
        }"""
        self.assert_stops("static sizes", source)

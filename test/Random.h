//===- Random.h - Seeded choices for property tests -------------*- C++ -*-===//
//
// The standard's distributions differ between libraries. These don't, so a seed
// names the same case everywhere.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_RANDOM_H
#define DEEPTILE_TEST_RANDOM_H

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace deeptile::test {

class Random {
public:
  explicit Random(std::initializer_list<uint64_t> seeds) {
    std::seed_seq sequence(seeds);
    engine.seed(sequence);
  }

  /// From `low` to `high`, both included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine() % (high - low + 1));
  }
  /// From 1 to `high`, with each order of magnitude as likely as another.
  int64_t magnitude(int64_t high) {
    double share = static_cast<double>(between(0, 9999)) / 10000;
    return static_cast<int64_t>(std::pow(high + 1, share));
  }
  bool oneIn(int64_t count) { return between(1, count) == 1; }

  template <typename Range>
  auto pick(const Range &range) {
    return std::begin(range)[between(0, std::size(range) - 1)];
  }
  template <typename T>
  T pick(std::initializer_list<T> list) {
    return pick<std::initializer_list<T>>(list);
  }
  template <typename Range>
  Range shuffled(Range range) {
    for (size_t i = 1; i < range.size(); ++i)
      std::swap(range[i], range[between(0, i)]);
    return range;
  }

private:
  std::mt19937_64 engine;
};

} // namespace deeptile::test

#endif // DEEPTILE_TEST_RANDOM_H

// Templates inlined many deep, lambdas, virtual calls, an exception and a global constructor.
#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <vector>

namespace {

struct Step {
	virtual ~Step() = default;
	virtual unsigned next(unsigned value) const = 0;
};

struct Multiply : Step {
	unsigned next(unsigned value) const override { return value * 16807 + 1; }
};

struct Shift : Step {
	unsigned next(unsigned value) const override { return value ^ value >> 7; }
};

} // namespace

std::vector<unsigned> values(1);

static __attribute__((noinline)) void check(unsigned size)
{
	if (size == 500)
		throw std::length_error("half");
}

static __attribute__((noinline)) void check(const char *text) { std::puts(text); }

int main()
{
	Multiply multiply;
	Shift shift;
	const Step *volatile steps[] = { &multiply, &shift };

	for (unsigned i = 0; i < 1000; i++) {
		values.push_back(steps[i % 10 == 0]->next(values.back()));
		try {
			check(i);
		} catch (const std::length_error &) {
			check("caught");
		}
	}
	std::sort(values.begin(), values.end(), [](unsigned a, unsigned b) { return a % 97 < b % 97; });
	return values.front() % 97;
}

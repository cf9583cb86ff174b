// Virtual calls, overloads and templates, with counts that are known by reading it.
#define NOINLINE __attribute__((noinline))

volatile int sink;
volatile int rounds = 1000;

namespace shapes {

struct Shape {
	virtual int sides() const = 0;
};

struct Square : Shape {
	NOINLINE int sides() const override { return 4; }
};

struct Triangle : Shape {
	NOINLINE int sides() const override { return 3; }
};

NOINLINE void add(int value) { sink += value; }
NOINLINE void add(long value, long more) { sink += value * more; }

template <typename A, typename B> NOINLINE void mix(A a, B b)
{
	sink += a + b; // template-body
}

} // namespace shapes

int main()
{
	shapes::Square square;
	shapes::Triangle triangle;
	shapes::Shape *volatile both[] = { &square, &triangle };

	for (int i = 0; i < rounds; i++) {
		shapes::add(both[i % 10 == 0]->sides());
		if (i < 30)
			shapes::add(i, sink);
		if (i < 7)
			shapes::mix<int, long>(i, sink);
		if (i < 5)
			shapes::mix<char, short>(i, sink);
	}
}

/* Known counts: 900 calls of hot() and 100 of rare() through one pointer, and a loop of 500. */
#define NOINLINE __attribute__((noinline))

/* Not static, so that each keeps its name and its one copy. */
void never(void), rare(int value), hot(int value), spin(volatile int *left), large(int value);

volatile int sink;
volatile int rounds = 1000;

static inline __attribute__((always_inline)) void add(int value)
{
	sink += value;
}

NOINLINE void never(void)
{
	sink = 0;
}

NOINLINE void rare(int value)
{
	sink -= value;
	if (value < 0)
		never();
}

void hot(int value)
{
	add(value);
}

/* Its loop leads back to its first instruction. */
NOINLINE void spin(volatile int *left)
{
	while (--*left)
		;
}

#define MIX_1(shift) sink = sink * 3 + (value >> (shift))
#define MIX_4(shift) MIX_1(shift), MIX_1((shift) + 1), MIX_1((shift) + 2), MIX_1((shift) + 3)

/* Too large for clang to inline, unless it is known to be hot. */
void large(int value)
{
	MIX_4(0), MIX_4(4), MIX_4(8), MIX_4(12), MIX_4(16), MIX_4(20), MIX_4(24);
}

void (*volatile pick[2])(int) = { hot, rare };

int main(void)
{
	volatile int left = 500;

	for (int i = 0; i < rounds; i++) {
		pick[i % 10 == 0](i);
		large(i);
	}
	spin(&left);
	return 0;
}

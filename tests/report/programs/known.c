/* A program whose counts are known by reading it. Tests find lines by the words in comments. */
#define NOINLINE __attribute__((noinline))

volatile int sink;
volatile int rounds = 1000;

static inline __attribute__((always_inline)) void bump(int by)
{
	sink += by; /* inlined */
}

NOINLINE static void common(int i) /* common-begins */
{
	bump(i);
}

NOINLINE static void rare(int i)
{
	bump(-i);
	sink ^= 1; /* rare-body */
}

/* NOLINTNEXTLINE(clang-diagnostic-missing-prototypes): static, it would not be compiled. */
NOINLINE void never(void)
{
	sink = 7; /* never-body */
}

NOINLINE static void left(void)
{
	sink += 2;
}

NOINLINE static void right(void)
{
	sink += 3;
}

void (*volatile handlers[])(void) = { left, right, right, right };

int main(void)
{
	for (int i = 0; i < rounds; i++) {
		if (i % 10 == 0) /* tenth */
			rare(i);
		else
			common(i);
		handlers[i & 3](); /* indirect */
	}
	if (!rounds)
		never(); /* never-called */
	return 0;
}

/* Functions inlined two deep and in two places, which call out. Any argument crashes it. */
#define INLINE	 static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))

volatile int sink;
volatile int *volatile place = &sink;
volatile int rounds = 100;

NOINLINE static void leaf(int i)
{
	sink ^= i;
}

INLINE void inner(int i)
{
	*place += i; /* NOLINT(clang-analyzer-core.NullDereference): the crash */
}

INLINE void outer(int i)
{
	inner(i);
	if (i % 4 == 0)
		leaf(i);
	sink *= 3;
}

NOINLINE static void other(int i)
{
	inner(-i);
	sink++;
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < rounds; i++) {
		outer(i);
		other(i);
		if (argc > 1)
			place = 0;
	}
	return 0;
}

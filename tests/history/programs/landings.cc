// Jumps and throws into an outer call of a recursive function. Each function tells how deep it is
// by calling mark(), so the stack that a call tree gives mark() can be held against the truth.
#include <csetjmp>
#include <cstdio>

#define KEPT extern "C" __attribute__((noinline, used))

static volatile int sink;
static jmp_buf buffers[6];

enum {
	DEEPEST = 5
};

KEPT void mark(const char *function, int depth)
{
	printf("%s %d\n", function, depth);
}

// Only the call that is jumped into has called setjmp(). It is jumped into again and again.
KEPT void one_setjmp(int depth)
{
	for (volatile int round = 0; depth == 2 && round < 3; round++) {
		if (!setjmp(buffers[0]))
			one_setjmp(depth + 1);
		mark("one_setjmp", depth);
	}
	if (depth == DEEPEST && sink >= 0)
		longjmp(buffers[0], 1);
	if (depth != 2)
		one_setjmp(depth + 1);
	sink++;
}

// Every call has, so only the returns that follow tell.
KEPT void every_setjmp(int depth, int target)
{
	if (setjmp(buffers[depth]))
		mark("every_setjmp", depth);
	else if (depth == DEEPEST)
		longjmp(buffers[target], 1);
	else
		every_setjmp(depth + 1, target);
	mark("every_setjmp", depth);
	sink++;
}

KEPT void one_catch(int depth)
{
	if (depth == DEEPEST && sink >= 0)
		throw depth;
	for (int round = 0; depth == 2 && round < 3; round++) {
		try {
			one_catch(depth + 1);
		} catch (int) {
			mark("one_catch", depth);
		}
	}
	if (depth != 2)
		one_catch(depth + 1);
	sink++;
}

struct guard {
	int depth;

	__attribute__((always_inline)) ~guard()
	{
		mark("cleans_up", depth);
	}
};

// The exception lands in each call in turn.
KEPT void cleans_up(int depth)
{
	guard marks{ depth };

	if (depth == DEEPEST && sink >= 0)
		throw depth;
	cleans_up(depth + 1);
	sink++;
}

KEPT void rethrows(int depth)
{
	try {
		if (depth == DEEPEST && sink >= 0)
			throw depth;
		rethrows(depth + 1);
	} catch (int) {
		mark("rethrows", depth);
		if (depth > 2)
			throw;
	}
	sink++;
}

int main()
{
	one_setjmp(1);
	for (int target = 1; target <= DEEPEST; target++)
		every_setjmp(1, target);
	one_catch(1);
	try {
		cleans_up(1);
	} catch (int) {
		sink++;
	}
	rethrows(1);
	return 0;
}

/* Built with several values of STEP, as libraries that have other code at the same offsets. */
#ifndef STEP
#define STEP 1
#endif

long library_work(long rounds);

long library_work(long rounds)
{
	volatile long sum = 0;

	for (long i = 0; i < rounds; i++) {
#if STEP > 1
		if (i % STEP)
			continue;
#endif
		sum += i;
	}
	return sum;
}

/*
 * The program behind the example capture: it counts the primes below 2,000 in two ways. It uses no
 * C library, so that this one small file is all the code that the capture needs.
 */
#include <stdbool.h>

enum {
	LIMIT = 2000,
	SYS_WRITE = 64,
	SYS_EXIT = 93,
};

static long system_call(long number, long a, long b, long c)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;

	__asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
	return x0;
}

static void print_number(unsigned number)
{
	char text[12];
	char *end = text + sizeof(text);
	char *at = end;

	*--at = '\n';
	do
		*--at = (char)('0' + number % 10);
	while (number /= 10);
	system_call(SYS_WRITE, 1, (long)at, end - at);
}

static bool is_prime(unsigned number)
{
	for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

static unsigned count_by_division(void)
{
	unsigned count = 0;

	for (unsigned number = 2; number < LIMIT; number++)
		if (is_prime(number))
			count++;
	return count;
}

static unsigned count_by_sieve(void)
{
	static bool crossed[LIMIT];
	unsigned count = 0;

	for (unsigned number = 2; number < LIMIT; number++) {
		if (crossed[number])
			continue;
		count++;
		for (unsigned multiple = number * number; multiple < LIMIT; multiple += number)
			crossed[multiple] = true;
	}
	return count;
}

static int compare_methods(void)
{
	unsigned divided = count_by_division();
	unsigned sieved = count_by_sieve();

	print_number(sieved);
	return divided != sieved;
}

void _start(void);

void _start(void)
{
	system_call(SYS_EXIT, compare_methods(), 0, 0);
}

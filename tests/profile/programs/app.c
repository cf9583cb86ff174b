/* A program whose counts are known: of 1,000 rounds, 100 go one way and 900 the other. */
#include <stdio.h>

unsigned in_library(unsigned value);

/* lld puts this before the code, which moves the code's offset away from its address. */
static const volatile unsigned char table[3 * 4096] = { 3, 1, 4, 1, 5, 9, 2, 6 };

static volatile unsigned rounds = 1000;
static volatile unsigned total;

__attribute__((noinline)) static void often(unsigned round)
{
	total += in_library(table[round % 8]);
}

__attribute__((noinline)) static void seldom(unsigned round)
{
	total += round;
}

static void (*volatile const indirect)(unsigned) = often;

__attribute__((noinline)) static void choose(unsigned round)
{
	if (round % 10 == 0)
		seldom(round);
	else
		indirect(round);
	total++;
}

int main(void)
{
	for (unsigned round = 0; round < rounds; round++)
		choose(round);
	printf("%u\n", total);
	return 0;
}

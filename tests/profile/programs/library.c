/* The shared library of app.c. */
unsigned in_library(unsigned value);

static const volatile unsigned char squares[3 * 4096] = { 0, 1, 4, 9, 16, 25, 36, 49, 64, 81 };

unsigned in_library(unsigned value)
{
	return squares[value];
}

/* It is built several times, with NAME as the name of its function. */
#ifndef NAME
#define NAME store
#endif

void NAME(int *pointer);

void NAME(int *pointer)
{
	*pointer = 1; /* stores */
}

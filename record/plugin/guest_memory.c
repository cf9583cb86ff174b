#include "record/plugin/guest_memory.h"

#include "base/bits.h"

#include <fcntl.h>
#include <unistd.h>

_Atomic uintptr_t guest_base;

size_t read_guest(uint64_t address, void *data, size_t size)
{
	int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	ssize_t got = memory < 0 ? 0 : pread(memory, data, size, (off_t)(guest_base + address));

	if (memory >= 0)
		close(memory);
	return (size_t)MAX(got, 0);
}

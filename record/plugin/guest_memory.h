/* The guest's memory, which is a part of QEMU's own. */
#ifndef RECORD_PLUGIN_GUEST_MEMORY_H
#define RECORD_PLUGIN_GUEST_MEMORY_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* What QEMU adds to a guest address. It is known from the first translation on. */
extern _Atomic uintptr_t guest_base;

static inline const void *guest_pointer(uint64_t address)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the guest's memory. */
	return (const void *)(uintptr_t)(guest_base + address);
}

/* Reads as much as is there: a system call's pointer may be bad. */
size_t read_guest(uint64_t address, void *data, size_t size);

#endif

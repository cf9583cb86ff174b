/*
 * Patch sites: the instructions that an arm64 kernel rewrites in itself and in its modules. Their
 * files list them, as alternatives, static keys and ftrace's call sites. Each has two forms, and a
 * condition, which many can share, says which is live.
 */
#ifndef IMAGE_KERNEL_SITES_H
#define IMAGE_KERNEL_SITES_H

#include "image/kernel/link.h"

#include <pthread.h>

/* In place of an instruction that the files cannot tell, such as a call to some tracer. */
#define UNKNOWN_FORM 0

enum condition_kind {
	CONDITION_CAPABILITY, /* of the CPUs, which is settled at boot */
	CONDITION_STATIC_KEY,
	CONDITION_FTRACE, /* that one function is traced */
};

struct patch_site {
	uint64_t address;  /* at run time */
	uint32_t forms[2]; /* for when its condition is false, and true */
	uint32_t condition;
	uint32_t part;
	bool is_recorded; /* the capture tells its form */
};

struct patch_sites {
	ARRAY(struct patch_site) all;	 /* by address */
	ARRAY(uint8_t) conditions;	 /* enum condition_kind */
	ARRAY(struct kernel_part) parts; /* whose binaries the address spaces hold */
	uint8_t memory_spaces;
	/* For decoder/stream/live_forms.c: */
	pthread_mutex_t lock;
	bool is_decided;
	enum tw_status status;
};

/* Reads those of parts that have been linked. NULL if memory ran out. */
struct patch_sites *patch_sites_read(const struct kernel_part *parts, size_t count,
				     const struct kernel_exports *exports);
/* Accepts NULL. */
void patch_sites_free(struct patch_sites *sites);

#endif

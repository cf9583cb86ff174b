/* The mappings that this process has run code from. Any thread may call these. */
#ifndef RECORD_PLUGIN_REGIONS_H
#define RECORD_PLUGIN_REGIONS_H

#include "record/plugin/sender.h"

/* Changes whenever there is something new to send. It starts at 1. */
extern _Atomic uint64_t regions_generation;

/* Makes them safe across fork. False if memory ran out. */
bool regions_init(void);

/*
 * Notes that size bytes of code at a guest address are about to run. code is where QEMU has them.
 */
void regions_cover(uint64_t address, const uint8_t *code, size_t size);

/* Notes that guest addresses are about to be unmapped or replaced. */
void regions_remove(struct channel *channel, uint64_t start, uint64_t size);

/* How much one thread has sent. All zeros is nothing. */
struct regions_sent {
	uint64_t generation;
	uint64_t removal;
};

void regions_send(struct sender *sender, struct regions_sent *sent);

#endif

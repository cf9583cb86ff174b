/* A guest thread's end of the channel. */
#ifndef RECORD_PLUGIN_SENDER_H
#define RECORD_PLUGIN_SENDER_H

#include "record/plugin/channel.h"

struct sender {
	struct channel *channel;
	struct slot *slot; /* NULL: the thread is not traced, and nothing is sent */
	struct plugin_report *ring;
	uint64_t head;
	uint64_t room_until;
};

/* Claims a slot for the calling thread, if one is to be had. */
void sender_open(struct sender *sender, struct channel *channel,
		 const struct guest_process *process);

/* For send_report(). False if the recording is over. */
bool sender_wait_for_room(struct sender *sender);

static ALWAYS_INLINE bool sender_has_room(struct sender *sender)
{
	return LIKELY(sender->head != sender->room_until) || sender_wait_for_room(sender);
}

static ALWAYS_INLINE void send_report(struct sender *sender, struct plugin_report report)
{
	if (!sender_has_room(sender))
		return;
	sender->ring[sender->head++ % CHANNEL_RING_SIZE] = report;
	atomic_store_explicit(&sender->slot->head, sender->head, memory_order_release);
}

void send_data(struct sender *sender, const void *data, size_t size);

uint64_t monotonic_time(void);

#endif

#include "record/plugin/sender.h"

#include <time.h>
#include <unistd.h>

enum {
	PAUSE_NS = 20000,
	/* The recorder frees the slots of threads that have ended within this many pauses. */
	CLAIM_TRIES = 2000,
	NS_PER_SECOND = 1000000000,
};

uint64_t monotonic_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static void pause_for_recorder(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
}

static bool claim_slot(struct sender *sender, uint32_t index, const struct guest_process *process)
{
	struct channel *channel = sender->channel;
	struct slot *slot = &channel->slots[index];
	uint32_t state = SLOT_FREE;
	uint32_t used = channel->slots_used;

	if (!atomic_compare_exchange_strong(&slot->state, &state, SLOT_CLAIMED))
		return false;
	pthread_mutex_lock(&slot->alive);
	slot->pid = getpid();
	slot->tid = gettid();
	slot->parent_pid = getppid();
	slot->since = monotonic_time();
	slot->process = *process;
	slot->exec_is_traced = false;
	slot->head = slot->tail = slot->not_begun = 0;
	slot->state = SLOT_LIVE;
	while (used <= index &&
	       !atomic_compare_exchange_weak(&channel->slots_used, &used, index + 1))
		continue;
	sender->slot = slot;
	sender->ring = channel->rings[index];
	return true;
}

void sender_open(struct sender *sender, struct channel *channel,
		 const struct guest_process *process)
{
	*sender = (struct sender){ .channel = channel };
	for (unsigned tries = 0; tries < CLAIM_TRIES; tries++) {
		if (channel->stopped)
			return;
		for (uint32_t index = 0; index < CHANNEL_THREADS; index++)
			if (claim_slot(sender, index, process))
				return;
		pause_for_recorder();
	}
	channel->untraced_threads++;
}

bool sender_wait_for_room(struct sender *sender)
{
	if (!sender->slot)
		return false;
	while (!sender->channel->stopped) {
		sender->room_until = sender->slot->tail + CHANNEL_RING_SIZE;
		if (sender->room_until != sender->head)
			return true;
		pause_for_recorder();
	}
	return false;
}

void send_data(struct sender *sender, const void *data, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		struct plugin_report report = { .kind = REPORT_DATA };

		memcpy(&report.value, (const uint8_t *)data + at, MIN(size - at, sizeof(uint64_t)));
		send_report(sender, report);
	}
}

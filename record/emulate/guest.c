#include "record/emulate/guest.h"

#include <errno.h>
#include <sys/wait.h>

#define NOT_WAITING UINT64_MAX

enum {
	BATCH_SIZE = 2048 /* reports, after which a thread that waits for room gets some */
};

struct followed_thread {
	struct guest_thread info;
	struct guest_walk walk;
	void *tracer_states[MAX_TRACERS];
	int32_t parent_pid;
	uint64_t tail;
	uint64_t awaited_removal;
	bool gone;
	bool exiting;
	bool in_exec; /* then data holds the path */
	size_t data_size;
	union {
		char bytes[sizeof(struct region) + sizeof(uint64_t)];
		struct region region;
	} data;
};

static enum tw_status tell(struct guest *guest, struct followed_thread *thread,
			   enum walk_result result, const struct executed_block *range)
{
	if (result != WALK_RANGE)
		return result == WALK_GOES_ON ? TW_OK : TW_ENOMEM;
	for (size_t i = 0; i < guest->tracer_count; i++)
		if (!guest->tracers[i]->range(thread->tracer_states[i], range))
			return TW_ENOMEM;
	return TW_OK;
}

static enum tw_status flush_thread(struct guest *guest, struct followed_thread *thread)
{
	for (size_t i = 0; i < guest->tracer_count; i++)
		if (!thread->tracer_states[i] ||
		    !guest->tracers[i]->flush(thread->tracer_states[i]))
			return TW_ENOMEM;
	return TW_OK;
}

/* How the process's last program ended says nothing of how this one will. */
static void begin_program(struct guest *guest, int32_t pid)
{
	uint64_t *awaited = table_find(&guest->awaited_execs, (uint32_t)pid, 0);

	if (awaited) {
		guest->awaited_exec_count -= *awaited;
		*awaited = 0;
	}
	if (pid == guest->recording->child.pid)
		guest->exited = guest->has_cut_thread = guest->sent_signal = false;
}

static enum tw_status begin_thread(struct guest *guest, uint32_t index)
{
	const struct slot *slot = &guest->channel->slots[index];
	struct perf_writer *writer = guest->recording->writer;
	const uint64_t *ring_end = table_put(&guest->ring_ends, (uint32_t)slot->tid, 0);
	struct followed_thread *thread = ring_end ? calloc(1, sizeof(*thread)) : NULL;
	bool leader = slot->pid == slot->tid;
	bool execs = leader && !slot->process.is_forked;
	char name[COMM_SIZE];

	if (!thread)
		return TW_ENOMEM;
	guest->threads[index] = thread;
	thread->info.stamp = (struct perf_stamp){ .pid = slot->pid, .tid = slot->tid };
	thread->info.position = *ring_end;
	thread->info.number = guest->thread_count++;
	thread->parent_pid = leader ? slot->parent_pid : slot->pid;
	if (leader)
		guest_forget_process(&guest->binaries, slot->pid);
	guest->forked_processes += leader && !execs;
	if (execs) {
		begin_program(guest, slot->pid);
		thread->info.stamp.time = slot->process.since;
	} else {
		/* A forked process reports the mappings that it inherits, at their own times. */
		thread->info.stamp.time = leader ? 0 : slot->since;
		perf_write_fork(writer, &thread->info.stamp, thread->parent_pid,
				thread->parent_pid);
	}
	snprintf(name, sizeof(name), "%.*s", COMM_SIZE - 1, slot->process.name);
	perf_write_comm(writer, &thread->info.stamp, name, execs);
	perf_write_itrace_start(writer, &thread->info.stamp);
	for (size_t i = 0; i < guest->tracer_count; i++) {
		thread->tracer_states[i] =
			guest->tracers[i]->begin_thread(guest->tracer_states[i], &thread->info);
		if (!thread->tracer_states[i])
			return TW_ENOMEM;
	}
	return TW_OK;
}

/* Ends the data as a string, and starts afresh. */
static void take_data(struct followed_thread *thread)
{
	thread->data.bytes[MIN(thread->data_size, sizeof(struct region))] = 0;
	thread->data_size = 0;
}

static enum tw_status take_region(struct guest *guest, struct followed_thread *thread)
{
	struct perf_stamp *stamp = &thread->info.stamp;

	take_data(thread);
	thread->info.mapped_at = MAX(thread->info.mapped_at, thread->data.region.time);
	stamp->time = MAX(stamp->time, thread->info.mapped_at);
	return guest_map(&guest->binaries, &thread->info.view, guest->recording->writer, stamp,
			 &thread->data.region)
		       ? TW_OK
		       : TW_ENOMEM;
}

static enum tw_status take_access(struct guest *guest, struct followed_thread *thread,
				  const struct plugin_report *report)
{
	struct data_access access = { .pc = thread->walk.held.address -
					    (uint64_t)report->count * A64_SIZE,
				      .address = report->value,
				      .opcode = report->word,
				      .is_store = report->kind == REPORT_STORE };

	for (size_t i = 0; thread->walk.held.address && i < guest->tracer_count; i++)
		if (guest->tracers[i]->access &&
		    !guest->tracers[i]->access(thread->tracer_states[i], &access))
			return TW_ENOMEM;
	return TW_OK;
}

static enum tw_status take_syscall(struct guest *guest, struct followed_thread *thread,
				   uint32_t number)
{
	struct executed_block range;

	take_data(thread);
	thread->in_exec = number == GUEST_EXECVE || number == GUEST_EXECVEAT;
	thread->exiting = number == GUEST_EXIT || number == GUEST_EXIT_GROUP;
	if (thread->info.stamp.pid == guest->recording->child.pid) {
		guest->exited |= number == GUEST_EXIT_GROUP;
		guest->sent_signal |=
			number == GUEST_KILL || number == GUEST_TKILL || number == GUEST_TGKILL;
	}
	if (number == GUEST_PRCTL && *thread->data.bytes) {
		thread->data.bytes[COMM_SIZE - 1] = 0;
		perf_write_comm(guest->recording->writer, &thread->info.stamp, thread->data.bytes,
				false);
	}
	return tell(guest, thread, walk_syscall(&thread->walk, number, &range), &range);
}

/* The guest could scribble on the ring, so no report is trusted with a size. */
static enum tw_status take_report(struct guest *guest, struct followed_thread *thread,
				  const struct plugin_report *report)
{
	struct executed_block range;

	switch ((enum report_kind)report->kind) {
	case REPORT_BLOCK:
	case REPORT_HANDLER_BLOCK:
		thread->in_exec = false;
		return tell(guest, thread,
			    walk_block(&thread->walk, &guest->opcodes, report, &range), &range);
	case REPORT_UNFINISHED:
		thread->walk.not_begun = report->count;
		break;
	case REPORT_SYSCALL:
		return take_syscall(guest, thread, report->word);
	case REPORT_TIME:
		thread->info.stamp.time = MAX(thread->info.stamp.time, report->value);
		break;
	case REPORT_DATA:
		if (thread->data_size < sizeof(struct region)) {
			memcpy(thread->data.bytes + thread->data_size, &report->value,
			       sizeof(report->value));
			thread->data_size += sizeof(report->value);
		}
		break;
	case REPORT_LOAD:
	case REPORT_STORE:
		return take_access(guest, thread, report);
	case REPORT_REGION:
		return take_region(guest, thread);
	case REPORT_REMOVAL:
		if (report->value > guest->removals_passed &&
		    report->value <= guest->channel->removals)
			thread->awaited_removal = report->value;
		else /* It was passed while this thread waited to begin. */
			return flush_thread(guest, thread);
		break;
	}
	return TW_OK;
}

/* Takes all that is there now, but stops at a removal that has not been passed. */
static enum tw_status take_reports(struct guest *guest, uint32_t index, uint64_t *reports)
{
	struct followed_thread *thread = guest->threads[index];
	struct slot *slot = &guest->channel->slots[index];
	const struct plugin_report *ring = guest->channel->rings[index];
	uint64_t limit = guest->recording->opts->max_size - 1; /* 0 wraps round to none */
	uint64_t waiting = slot->head - thread->tail;
	uint64_t head = thread->tail + MIN(waiting, CHANNEL_RING_SIZE);

	thread->awaited_removal = NOT_WAITING;
	*reports += head - thread->tail;
	while (thread->tail != head && guest->recording->trace_size <= limit) {
		struct plugin_report report = ring[thread->tail % CHANNEL_RING_SIZE];

		TRY(take_report(guest, thread, &report));
		if (UNLIKELY(thread->awaited_removal != NOT_WAITING))
			break;
		if (UNLIKELY(++thread->tail % BATCH_SIZE == 0))
			slot->tail = thread->tail;
	}
	slot->tail = thread->tail;
	return TW_OK;
}

static enum tw_status note_exec(struct guest *guest, const struct followed_thread *thread,
				bool is_traced)
{
	if (!is_traced) {
		if (!guest->execs++)
			memccpy(guest->first_exec, thread->data.bytes, 0,
				sizeof(guest->first_exec) - 1);
		return TW_OK;
	}

	uint64_t *awaited = table_put(&guest->awaited_execs, (uint32_t)thread->info.stamp.pid, 0);

	if (!awaited)
		return TW_ENOMEM;
	*awaited = 1;
	guest->awaited_exec_count++;
	return TW_OK;
}

/* QEMU does not say which thread crashed. One inside a block is likelier than one between two. */
static bool is_bystander(const struct channel *channel, const struct slot *slot)
{
	for (size_t i = 0; !slot->not_begun && i < MIN(channel->slots_used, CHANNEL_THREADS); i++)
		if (channel->slots[i].pid == slot->pid && channel->slots[i].not_begun)
			return true;
	return false;
}

/* The last block of a thread that is gone, up to the instruction at which it stopped. */
static enum tw_status take_last_block(struct guest *guest, uint32_t index)
{
	struct followed_thread *thread = guest->threads[index];
	const struct child *child = &guest->recording->child;
	bool killed = thread->info.stamp.pid == child->pid && WIFSIGNALED(child->wait_status) &&
		      !is_bystander(guest->channel, &guest->channel->slots[index]);
	struct executed_block range;

	if (thread->info.stamp.pid == child->pid) {
		guest->exited |= thread->in_exec;
		guest->has_cut_thread |= !thread->exiting;
	}
	if (thread->in_exec)
		TRY(note_exec(guest, thread, guest->channel->slots[index].exec_is_traced));
	thread->walk.not_begun = guest->channel->slots[index].not_begun;
	return tell(guest, thread,
		    walk_end(&thread->walk, killed ? WTERMSIG(child->wait_status) : 0, &range),
		    &range);
}

static enum tw_status end_thread(struct guest *guest, uint32_t index)
{
	struct followed_thread *thread = guest->threads[index];
	enum tw_status status = flush_thread(guest, thread);

	*table_find(&guest->ring_ends, (uint32_t)thread->info.stamp.tid, 0) = thread->info.position;
	perf_write_exit(guest->recording->writer, &thread->info.stamp, thread->parent_pid,
			thread->parent_pid);
	for (size_t i = 0; i < guest->tracer_count && thread->tracer_states[i]; i++)
		guest->tracers[i]->end_thread(thread->tracer_states[i]);
	ARRAY_FREE(&thread->info.view.mappings);
	free(thread);
	guest->threads[index] = NULL;
	return status;
}

static bool is_gone(struct slot *slot)
{
	if (pthread_mutex_trylock(&slot->alive) != EOWNERDEAD)
		return false;
	pthread_mutex_consistent(&slot->alive);
	pthread_mutex_unlock(&slot->alive);
	return true;
}

/*
 * A program's trace must be in the file before the exec that ends it, and that before its threads.
 */
static bool can_begin(const struct guest *guest, const struct slot *slot)
{
	for (size_t i = 0; i < MIN(guest->channel->slots_used, CHANNEL_THREADS); i++) {
		const struct slot *other = &guest->channel->slots[i];

		if (other != slot && other->state == SLOT_LIVE && other->pid == slot->pid &&
		    (other->process.since < slot->process.since ||
		     (other->process.since == slot->process.since && other->tid == other->pid &&
		      !guest->threads[i])))
			return false;
	}
	return true;
}

static bool has_successor(const struct guest *guest, const struct slot *slot)
{
	for (size_t i = 0; i < MIN(guest->channel->slots_used, CHANNEL_THREADS); i++) {
		const struct slot *other = &guest->channel->slots[i];

		if (other->state == SLOT_LIVE && other->pid == slot->pid &&
		    other->process.since > slot->process.since)
			return true;
	}
	return false;
}

/* A thread of the program that died outside the kernel must wait until the cause is known. */
static bool can_end(const struct guest *guest, uint32_t index)
{
	const struct followed_thread *thread = guest->threads[index];
	const struct child *child = &guest->recording->child;

	return thread->gone && thread->awaited_removal == NOT_WAITING &&
	       !recording_is_full(guest->recording) &&
	       (!thread->walk.held.address || thread->info.stamp.pid != child->pid ||
		child->ended || has_successor(guest, &guest->channel->slots[index]));
}

static enum tw_status drain_slot(struct guest *guest, uint32_t index, uint64_t *reports)
{
	struct slot *slot = &guest->channel->slots[index];

	if (slot->state != SLOT_LIVE)
		return TW_OK;
	if (!guest->threads[index] && !can_begin(guest, slot))
		return TW_OK;
	if (!guest->threads[index])
		TRY(begin_thread(guest, index));

	struct followed_thread *thread = guest->threads[index];

	/* Asked first, so that nothing can be reported after what is then taken. */
	thread->gone = thread->gone || is_gone(slot);
	TRY(take_reports(guest, index, reports));
	if (can_end(guest, index)) {
		TRY(take_last_block(guest, index));
		TRY(end_thread(guest, index));
		slot->state = SLOT_FREE;
		++*reports; /* since another slot may have waited for this */
	}
	return TW_OK;
}

/*
 * Trace must be in the file before any mapping that replaces its code. So threads wait at a
 * removal until all that came before it has been taken from every ring, and written.
 */
static enum tw_status pass_removal(struct guest *guest, uint64_t latest_drained)
{
	uint64_t earliest = NOT_WAITING;

	for (size_t i = 0; i < CHANNEL_THREADS; i++)
		if (guest->threads[i])
			earliest = MIN(earliest, guest->threads[i]->awaited_removal);
	if (earliest > latest_drained)
		return TW_OK;
	guest->removals_passed = earliest;
	for (size_t i = 0; i < CHANNEL_THREADS; i++)
		if (guest->threads[i])
			TRY(flush_thread(guest, guest->threads[i]));
	return TW_OK;
}

/* A thread that still has its slot then loses the rest of its trace. */
static bool stop_if_full(struct guest *guest)
{
	struct channel *channel = guest->channel;

	if (!recording_is_full(guest->recording))
		return false;
	channel->stopped = true;
	for (size_t i = 0; i < CHANNEL_THREADS && !guest->recording->stopped_early; i++)
		guest->recording->stopped_early = channel->slots[i].state != SLOT_FREE;
	return true;
}

enum tw_status guest_drain(struct guest *guest, uint64_t *reports)
{
	uint64_t removals = guest->channel->removals;
	uint32_t used = guest->channel->slots_used;

	if (stop_if_full(guest))
		return TW_OK;
	for (uint32_t index = 0; index < MIN(used, CHANNEL_THREADS); index++)
		TRY(drain_slot(guest, index, reports));
	return removals > guest->removals_passed ? pass_removal(guest, removals) : TW_OK;
}

enum tw_status guest_finish(struct guest *guest)
{
	enum tw_status status = TW_OK;
	uint64_t reports = guest->recording->child.ended;

	/* A thread that still runs can fill its ring once more at most. */
	guest->channel->stopped = true;
	while (reports && status == TW_OK) {
		reports = 0;
		status = guest_drain(guest, &reports);
	}
	stop_if_full(guest);
	for (uint32_t index = 0; index < CHANNEL_THREADS; index++) {
		if (!guest->threads[index])
			continue;
		guest->outliving_threads += !guest->threads[index]->exiting;
		if (end_thread(guest, index) != TW_OK)
			status = TW_ENOMEM;
	}
	return status;
}

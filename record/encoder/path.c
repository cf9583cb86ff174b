#include "record/encoder/path.h"

void path_init(struct path_encoder *path, const struct etm_config *config,
	       const struct path_opts *opts)
{
	*path = (struct path_encoder){
		.packets.config = *config,
		.opts = *opts,
		.next_sync = UINT64_MAX,
	};
}

void path_sync(struct path_encoder *path)
{
	encode_async(&path->packets);
	encode_trace_info(&path->packets,
			  (struct trace_info){
				  .info = path->opts.cycle_threshold ? TRACE_INFO_CC_ENABLED : 0,
				  .speculation_depth = path->uncommitted,
				  .cycle_threshold = path->opts.cycle_threshold,
			  });
	if (path->opts.sync_period)
		path->next_sync = path->packets.out.count + path->opts.sync_period;
	path->started = true;
	path->stack_depth = 0;
	path->owes_sync_address = true;
	path->owes_address |= !path->opts.late_sync_address;
	path->owes_timestamp = path->opts.timestamps;
}

/* Called before each atom, address and exception. */
static ALWAYS_INLINE void sync_if_due(struct path_encoder *path)
{
	bool forced = UNLIKELY(path->sync_countdown) && --path->sync_countdown == 0;

	if (UNLIKELY(forced || path->packets.out.count >= path->next_sync))
		path_sync(path);
}

void path_timestamp(struct path_encoder *path)
{
	struct encoder *packets = &path->packets;

	if (packets->config.timestamps_need_marker)
		encode_header(packets, ETM_TIMESTAMP_MARKER);
	if (path->opts.cycle_threshold)
		encode_timestamp_with_cycles(
			packets, path->time,
			(uint32_t)MIN(path->cycles, packets->config.cycle_mask));
	else
		encode_timestamp(packets, path->time);
	path->owes_timestamp = false;
}

static void send_position(struct path_encoder *path)
{
	sync_if_due(path);
	if (path->owes_context || path->owes_sync_address)
		encode_address_with_context(&path->packets, path->position, &path->context);
	else
		encode_address(&path->packets, path->position);
	path->owes_address = path->owes_context = path->owes_sync_address = false;
	path->predicted = false;
	if (UNLIKELY(path->owes_timestamp))
		path_timestamp(path);
}

/* Sends what must come before the next P0 element. */
static ALWAYS_INLINE void catch_up(struct path_encoder *path)
{
	if (path->owes_address)
		send_position(path);
	if (UNLIKELY(path->owes_context)) {
		encode_context(&path->packets, &path->context);
		path->owes_context = false;
	}
}

static ALWAYS_INLINE void begin_p0(struct path_encoder *path)
{
	catch_up(path);
	sync_if_due(path);
	catch_up(path);
}

static void send_cycle_count(struct path_encoder *path)
{
	struct encoder *packets = &path->packets;

	if (path->uncommitted && !packets->config.cycle_counts_commit) {
		encode_commit(packets, path->uncommitted);
		path->uncommitted = 0;
	}
	if (path->cycles > packets->config.cycle_mask)
		encode_unknown_cycle_count(packets, path->uncommitted);
	else
		encode_cycle_count(packets, (uint32_t)path->cycles, path->uncommitted);
	path->uncommitted = 0;
	path->cycles = 0;
}

/* Past the greatest depth, each new element commits the oldest. */
static ALWAYS_INLINE void count_p0(struct path_encoder *path)
{
	path->uncommitted += path->uncommitted < path->packets.config.max_speculation;
}

static ALWAYS_INLINE void count_cycles(struct path_encoder *path)
{
	if (UNLIKELY(path->opts.cycle_threshold) && path->cycles >= path->opts.cycle_threshold)
		send_cycle_count(path);
}

static bool pop_if_predicted(struct path_encoder *path, struct code_address target)
{
	if (!path->stack_depth || !same_address(path->stack[path->stack_top], target))
		return false;
	path->stack_top = (path->stack_top - 1) % RETURN_STACK_DEPTH;
	path->stack_depth--;
	return true;
}

static void push_return(struct path_encoder *path, struct code_address address)
{
	/* A decoder that starts at a sync does not know what to push until it has an address. */
	if (!path->packets.config.return_stack || path->opts.branch_broadcast ||
	    path->owes_sync_address)
		return;
	path->stack_top = (path->stack_top + 1) % RETURN_STACK_DEPTH;
	path->stack[path->stack_top] = address;
	path->stack_depth += path->stack_depth < RETURN_STACK_DEPTH;
}

static void send_exception_return(struct path_encoder *path)
{
	if (path->packets.config.ete)
		return;
	encode_header(&path->packets, ETM_EXCEPTION_RETURN);
	if (path->packets.config.m_profile)
		count_p0(path);
}

/* Field by field: one wide load of what the caller has just stored in pieces stalls the core. */
static ALWAYS_INLINE void move_to(struct path_encoder *path, const struct code_address *address)
{
	path->position.value = address->value;
	path->position.thumb = address->thumb;
}

void path_branch(struct path_encoder *path, const struct path_branch *branch)
{
	begin_p0(path);
	encode_atom(&path->packets, branch->taken);
	count_p0(path);
	move_to(path, branch->taken ? &branch->target : &branch->next);
	path->at_indirect_target = branch->taken && branch->indirect;
	path->predicted = false;
	path->owes_address = path->owes_sync_address;
	if (branch->taken) {
		if (UNLIKELY(branch->exception_return))
			send_exception_return(path);
		if (branch->indirect)
			path->predicted =
				!branch->exception_return && pop_if_predicted(path, branch->target);
		path->owes_address |=
			(branch->indirect && !path->predicted) || path->opts.branch_broadcast;
		if (branch->link)
			push_return(path, branch->next);
	}
	count_cycles(path);
}

void path_exception(struct path_encoder *path, uint16_t type, struct code_address return_address)
{
	bool at_target = path->owes_address && path->at_indirect_target &&
			 same_address(path->position, return_address) &&
			 !path->opts.plain_exceptions;

	if (at_target)
		sync_if_due(path);
	else
		begin_p0(path);
	encode_exception(&path->packets,
			 (struct exception_info){ .type = type, .at_target = at_target });
	if (at_target && (path->owes_context || path->owes_sync_address)) {
		encode_address_with_context(&path->packets, return_address, &path->context);
		path->owes_context = false;
	} else {
		encode_address(&path->packets, return_address);
	}
	count_p0(path);
	path->position = return_address;
	path->owes_address = path->at_indirect_target = path->predicted = false;
	count_cycles(path);
	if (path->opts.timestamps)
		path_timestamp(path);
}

void path_set_context(struct path_encoder *path, const struct tw_context *context)
{
	path->context = *context;
	path->owes_context = true;
}

void path_enter_handler(struct path_encoder *path, struct code_address vector,
			const struct tw_context *context)
{
	path->position = vector;
	path->owes_address = true;
	path->at_indirect_target = false;
	if (context)
		path_set_context(path, context);
}

/* A decoder learns of a predicted return only from the next P0 element, and none may come. */
static void catch_up_to_stop(struct path_encoder *path)
{
	if (path->predicted) {
		path->owes_address = true;
		path->stack_depth = 0; /* an address does not pop the decoder's stack */
	}
	catch_up(path);
}

void path_trace_on(struct path_encoder *path, struct code_address address,
		   const struct tw_context *context)
{
	if (path->started)
		catch_up_to_stop(path);
	else
		path_sync(path);
	encode_header(&path->packets, ETM_TRACE_ON);
	path->stack_depth = 0;
	path->owes_timestamp = path->opts.timestamps;
	path_enter_handler(path, address, context);
}

void path_flush(struct path_encoder *path)
{
	catch_up_to_stop(path);
	if (path->uncommitted)
		encode_commit(&path->packets, path->uncommitted);
	path->uncommitted = 0;
	encode_flush(&path->packets);
}

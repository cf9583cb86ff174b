/* What the stub prints on GDB's console: the answers of monitor commands, and gaps. */
#include "analysis/names.h"
#include "analysis/source/demangle.h"
#include "analysis/source/inline_stack.h"
#include "cli/gdb_stub.h"
#include "formats/write/history/print.h"

#include <inttypes.h>

struct frame_writer {
	struct gdb_stub *stub;
	size_t frames; /* so far */
	struct frame_place place;
};

static enum tw_status write_position(struct gdb_stub *stub)
{
	struct replay *replay = &stub->replay;
	const struct tw_history_stats *stats = tw_history_stats(replay->history);
	const struct tw_item *item = &replay->history->item;
	char room[MAX((size_t)TIME_TEXT_SIZE, (size_t)EXCEPTION_NAME_SIZE)];
	struct out *out = &stub->out;

	TRY(replay_describe(replay, replay->current, replay->current->position));
	out_format(out, "Thread %" PRIu64 " is at item %" PRIu64 " of 0 to %" PRIu64,
		   gdb_thread_id(replay->current), item->id, stats->items - 1);
	if (item->time)
		out_format(out, ", at %s %s", time_text(item->time, stats->time_unit, room),
			   stats->time_unit == TW_TIME_TICKS ? "ticks" : "s");
	if (item->kind == TW_ITEM_EVENT)
		out_format(out, ": the instruction at 0x%" PRIx64 " raises an exception (%s)",
			   item->address,
			   unit_exception_name(item->unit, item->exception.type, room));
	out_text(out, ".\n");
	return TW_OK;
}

static void write_frame(struct frame_writer *writer, const char *name, const char *remark,
			struct source_position at)
{
	const struct frame_place *place = &writer->place;
	struct out *out = &writer->stub->out;

	out_format(out, "#%-2zu ", writer->frames++);
	if (place->is_known)
		out_format(out, "0x%" PRIx64 " in ", place->pc);
	out_safe(out, name);
	out_text(out, remark);
	if (at.file) {
		out_text(out, " at ");
		out_safe(out, at.file);
		out_format(out, ":%" PRIu32, at.line);
	} else if (place->binary) {
		out_text(out, " from ");
		out_safe(out, tw_binary_path(place->binary));
	}
	out_char(out, '\n');
}

/* With the functions that are inlined into it at the writer's place. */
static enum tw_status write_function(struct frame_writer *writer, const struct function *function)
{
	const struct frame_place *place = &writer->place;
	struct inline_stack stack = { 0 };
	struct inline_frame frame;
	struct demangled room;

	if (place->binary)
		TRY(inline_stack_find(&writer->stub->lines, place->binary, place->binary_address,
				      &stack));
	for (frame = stack.innermost; frame.function && frame.function->caller;
	     frame = inline_frame_caller(frame)) {
		const char *name = instance_name(frame.function);

		write_frame(writer, name ? demangle_briefly(name, &room) : "??", " (inlined)",
			    frame.at);
	}
	write_frame(writer, function->name, "", frame.at);
	return TW_OK;
}

static enum tw_status write_backtrace(struct gdb_stub *stub)
{
	struct replay *replay = &stub->replay;
	const struct backtrace *backtrace = &replay->current->backtrace;
	struct frame_writer writer = { .stub = stub };

	/* The stub can only guess which thread GDB has selected. */
	if (replay->threads.count > 1)
		TRY(write_position(stub));
	TRY(replay_find_stack(replay, replay->current));
	for (size_t i = 0; i < backtrace->frames.count; i++) {
		TRY(backtrace_place(backtrace, replay->history, i, &writer.place));
		TRY(write_function(&writer, backtrace->frames.items[i].function));
	}
	return TW_OK;
}

enum tw_status gdb_write_gap(struct gdb_stub *stub, uint64_t id, enum direction direction)
{
	struct out *out = &stub->out;

	TRY(replay_describe(&stub->replay, stub->replay.current, id));
	out_format(out, "The trace has a gap %s this instruction:\n    %" PRIu64 "  ",
		   direction == FORWARDS ? "after" : "before", id);
	print_gap(out, &stub->replay.history->item);
	out_text(out, "\nGo on to cross it, or cross all with 'monitor gaps pass'.\n");
	return TW_OK;
}

static enum tw_status pass_gaps(struct gdb_stub *stub)
{
	stub->replay.passes_gaps = true;
	return TW_OK;
}

static enum tw_status stop_at_gaps(struct gdb_stub *stub)
{
	stub->replay.passes_gaps = false;
	return TW_OK;
}

enum tw_status gdb_run_monitor_command(struct gdb_stub *stub, const char *command)
{
	static const struct {
		const char *name;
		enum tw_status (*run)(struct gdb_stub *stub);
		const char *help;
	} commands[] = {
		{ "backtrace", write_backtrace,
		  "the call stack, from the calls and returns in the trace" },
		{ "bt", write_backtrace, "the same" },
		{ "position", write_position,
		  "the item and the time, as 'tracewalk history' has them" },
		{ "gaps pass", pass_gaps, "cross the gaps in the trace without a word" },
		{ "gaps stop", stop_at_gaps, "stop before each, as at first" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(command, commands[i].name))
			return commands[i].run(stub);
	out_text(&stub->out, "The monitor commands are:\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		out_format(&stub->out, "  %-10s %s\n", commands[i].name, commands[i].help);
	return TW_OK;
}

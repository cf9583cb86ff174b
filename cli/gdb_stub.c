/* Answers GDB's packets, in all-stop mode. See "Remote Protocol" in its manual. */
#include "cli/gdb_stub.h"

#include <inttypes.h>
#include <unistd.h>

enum {
	/* GDB's own numbers. */
	SIGNAL_NONE = 0,
	SIGNAL_INTERRUPT = 2,
	SIGNAL_TRAP = 5,
};

/* Each writes its reply to stub->out. TW_EINVAL makes that an error reply, and is no failure. */
typedef enum tw_status packet_handler(struct gdb_stub *stub, const char *arguments);

static enum tw_status reply_ok(struct gdb_stub *stub)
{
	out_text(&stub->out, "OK");
	return TW_OK;
}

/* Makes all that was written stub->text. Returns TW_OK or TW_ENOMEM. */
static enum tw_status end_text(struct gdb_stub *stub)
{
	return out_flush(&stub->out) ? TW_OK : TW_ENOMEM;
}

static enum tw_status send_to_console(struct gdb_stub *stub)
{
	TRY(end_text(stub));
	gdb_send_output(&stub->link, &stub->text);
	stub->text.count = 0;
	return TW_OK;
}

/* Gives NULL for "all" and for "any". False if there is no such thread. */
static bool take_thread(struct gdb_stub *stub, const char **text, struct replay_thread **found)
{
	uint64_t id = 0;

	*found = NULL;
	if (!take_prefix(text, "-1") && !take_hex(text, &id))
		return false;
	ARRAY_FOR(thread, &stub->replay.threads)
		if (gdb_thread_id(thread) == id)
			*found = thread;
	return !id || *found;
}

/*
 * Neither a move backwards nor a monitor command names a thread. GDB reads the code of a thread
 * before it steps, so a step is the general thread's. That is also the one that the user has
 * selected, unless GDB is going through the list of threads; "thread N" shows as the question
 * whether N is alive.
 */
static enum tw_status set_general_thread(struct gdb_stub *stub, const char *arguments)
{
	struct replay_thread *thread;

	if (!take_thread(stub, &arguments, &thread) || *arguments)
		return TW_EINVAL;
	if (thread)
		stub->general = thread;
	if (!stub->is_listing_threads)
		stub->replay.current = stub->general;
	return reply_ok(stub);
}

static enum tw_status tell_if_alive(struct gdb_stub *stub, const char *arguments)
{
	struct replay_thread *thread;

	if (!take_thread(stub, &arguments, &thread) || !thread || *arguments)
		return TW_EINVAL;
	stub->replay.current = thread;
	stub->is_listing_threads = false;
	return reply_ok(stub);
}

static enum tw_status select_resumed_thread(struct gdb_stub *stub, const char *arguments)
{
	return take_thread(stub, &arguments, &stub->resumed_alone) && !*arguments ? reply_ok(stub)
										  : TW_EINVAL;
}

static enum tw_status reply_stop(struct gdb_stub *stub, unsigned signal, const char *reason)
{
	out_format(&stub->out, "T%02x%sthread:%" PRIx64 ";", signal, reason,
		   gdb_thread_id(stub->replay.current));
	return TW_OK;
}

static enum tw_status tell_stop(struct gdb_stub *stub, const char *arguments)
{
	return *arguments ? TW_EINVAL : reply_stop(stub, SIGNAL_TRAP, "");
}

/* thread is the one to move, or NULL for all. */
static enum tw_status resume(struct gdb_stub *stub, struct replay_thread *thread, struct move move)
{
	struct stop stop;

	move.is_alone = thread;
	if (thread || move.is_step)
		stub->replay.current = thread ? thread : stub->general;
	TRY(replay_move(&stub->replay, &move, &stop));
	stub->general = stub->replay.current;
	switch (stop.reason) {
	case STOP_AT_END:
		return reply_stop(stub, SIGNAL_TRAP,
				  move.direction == FORWARDS ? "replaylog:end;"
							     : "replaylog:begin;");
	case STOP_AT_GAP:
		/* After a trap, GDB would go on with a line step. */
		TRY(gdb_write_gap(stub, stop.cause, move.direction));
		TRY(send_to_console(stub));
		return reply_stop(stub, SIGNAL_NONE, "");
	case STOP_AT_NEW_VIEW:
		/* GDB reads the list again, and repeats its request. */
		return reply_stop(stub, SIGNAL_TRAP, "library:;");
	case STOP_INTERRUPTED:
		return reply_stop(stub, SIGNAL_INTERRUPT, "");
	default:
		return reply_stop(stub, SIGNAL_TRAP, "");
	}
}

/* "c", "s" or "rSTART,END". "C" and "S" have a signal to deliver, which changes no history. */
static bool take_action(const char **text, struct move *move)
{
	char letter = **text;
	uint8_t signal;

	if (!letter || !strchr("cCsSr", letter))
		return false;
	++*text;
	move->is_step = letter != 'c' && letter != 'C';
	if (letter == 'r')
		return take_pair(text, &move->range_start, &move->range_end);
	return letter == 'c' || letter == 's' || take_hex_byte(text, &signal);
}

/* An address to resume at is refused. */
static enum tw_status resume_either_way(struct gdb_stub *stub, const char *arguments)
{
	struct move move = { .direction = FORWARDS };

	arguments = stub->link.packet;
	if (take_prefix(&arguments, "b"))
		move.direction = BACKWARDS;
	return take_action(&arguments, &move) && !*arguments
		       ? resume(stub, stub->resumed_alone, move)
		       : TW_EINVAL;
}

/* The thread that steps comes first, and what follows is for the others. */
static enum tw_status resume_by_actions(struct gdb_stub *stub, const char *arguments)
{
	struct move move = { .direction = FORWARDS };
	struct replay_thread *thread = NULL;

	if (!take_action(&arguments, &move) ||
	    (take_prefix(&arguments, ":") && !take_thread(stub, &arguments, &thread)) ||
	    (*arguments && *arguments != ';'))
		return TW_EINVAL;
	return resume(stub, move.is_step || !*arguments ? thread : NULL, move);
}

/* The kind after it, which is the instruction's size, does not matter. */
static bool read_breakpoint(const char *arguments, uint64_t *address)
{
	uint64_t kind;

	return take_pair(&arguments, address, &kind) && !*arguments;
}

static enum tw_status insert_breakpoint(struct gdb_stub *stub, const char *arguments)
{
	uint64_t address;

	if (!read_breakpoint(arguments, &address))
		return TW_EINVAL;
	TRY(replay_add_breakpoint(&stub->replay, address));
	return reply_ok(stub);
}

static enum tw_status remove_breakpoint(struct gdb_stub *stub, const char *arguments)
{
	uint64_t address;

	if (!read_breakpoint(arguments, &address))
		return TW_EINVAL;
	replay_remove_breakpoint(&stub->replay, address);
	return reply_ok(stub);
}

static enum tw_status read_registers(struct gdb_stub *stub, const char *arguments)
{
	return *arguments ? TW_EINVAL : gdb_write_registers(stub);
}

static enum tw_status read_memory(struct gdb_stub *stub, const char *arguments)
{
	struct replay *replay = &stub->replay;
	uint64_t address, size;

	if (!take_pair(&arguments, &address, &size) || *arguments)
		return TW_EINVAL;
	TRY(replay_describe(replay, stub->general, stub->general->position));

	struct reader known = process_memory_read(&stub->memory, replay_code_context(replay),
						  replay->history->item.binary, address,
						  MIN(size, MAX_PACKET_SIZE / 2));

	out_hex_bytes(&stub->out, known.data, known.size);
	return known.size ? TW_OK : TW_EINVAL;
}

/* "OBJECT:read:ANNEX:OFFSET,LENGTH" asks for a part of a document. */
static enum tw_status read_object(struct gdb_stub *stub, const char *arguments)
{
	static const struct {
		const char *prefix;
		enum tw_status (*write)(struct gdb_stub *stub);
	} objects[] = {
		{ "features:read:target.xml", gdb_write_description },
		{ "threads:read:", gdb_write_threads },
		{ "libraries-svr4:read:", gdb_write_libraries },
		{ "auxv:read:", gdb_write_auxiliary_vector },
		{ "exec-file:read:", gdb_write_program_path },
	};
	struct bytes *text = &stub->text;
	uint64_t offset, size;
	size_t i = 0;

	while (!take_prefix(&arguments, objects[i].prefix))
		if (++i == ARRAY_SIZE(objects))
			return TW_OK;
	arguments = strchrnul(arguments, ':');
	if (!take_prefix(&arguments, ":") || !take_pair(&arguments, &offset, &size) || *arguments)
		return TW_EINVAL;
	stub->is_listing_threads |= objects[i].write == gdb_write_threads;
	out_char(&stub->out, 'l');
	TRY(objects[i].write(stub));
	TRY(end_text(stub));
	offset = MIN(offset, text->count - 1);
	size = MIN(MIN(size, MAX_BINARY_REPLY_SIZE), text->count - 1 - offset);
	text->items[0] = offset + size < text->count - 1 ? 'm' : 'l';
	memmove(text->items + 1, text->items + 1 + offset, (size_t)size);
	text->count = 1 + (size_t)size;
	return TW_OK;
}

/* GDB moves all of the program's segments as far as the first has moved. */
static enum tw_status tell_offsets(struct gdb_stub *stub, const char *arguments)
{
	const struct loaded_elf *program = &stub->program;

	if (program->bias && !*arguments)
		out_format(&stub->out, "TextSeg=%" PRIx64,
			   program->bias + binary_load(program->binary)->segments->address);
	return TW_OK;
}

static enum tw_status run_monitor_command(struct gdb_stub *stub, const char *arguments)
{
	char command[MAX_PACKET_SIZE / 2];
	enum tw_status status;

	if (!take_hex_text(&arguments, command, sizeof(command)) || *arguments)
		return TW_EINVAL;
	gdb_keep_waiting(true);
	status = gdb_run_monitor_command(stub, command);
	gdb_keep_waiting(false);
	TRY(status);
	TRY(send_to_console(stub));
	return reply_ok(stub);
}

static enum tw_status tell_frame(struct gdb_stub *stub, const char *arguments)
{
	struct replay_thread *thread;
	enum tw_status status;
	uint64_t number;

	if (!take_thread(stub, &arguments, &thread) || !thread || !take_prefix(&arguments, ",") ||
	    !take_hex(&arguments, &number) || *arguments)
		return TW_EINVAL;
	gdb_keep_waiting(true);
	status = gdb_write_frame(stub, thread, number);
	gdb_keep_waiting(false);
	return status;
}

static enum tw_status omit_acks(struct gdb_stub *stub, const char *arguments)
{
	stub->link.omits_acks |= !*arguments;
	return *arguments ? TW_EINVAL : reply_ok(stub);
}

static enum tw_status detach(struct gdb_stub *stub, const char *arguments)
{
	(void)arguments;
	stub->has_detached = true;
	return reply_ok(stub);
}

/* The first whose prefix matches. To any other packet the reply is empty, which is "unknown". */
static const struct {
	const char *prefix;
	packet_handler *handle;
	const char *reply; /* if it is always the same */
} packets[] = {
	{ "qSupported", NULL,
	  "PacketSize=4000;QStartNoAckMode+;ReverseStep+;ReverseContinue+;vContSupported+;"
	  "qXfer:features:read+;qXfer:threads:read+;qXfer:libraries-svr4:read+;"
	  "qXfer:exec-file:read+;qXfer:auxv:read+" },
	{ "QStartNoAckMode", omit_acks, NULL },
	{ "qAttached", NULL, "1" },
	{ "qXfer:", read_object, NULL },
	{ "qOffsets", tell_offsets, NULL },
	{ "qRcmd,", run_monitor_command, NULL },
	{ "qtracewalk.frame:", tell_frame, NULL },
	{ "?", tell_stop, NULL },
	{ "Hg", set_general_thread, NULL },
	{ "T", tell_if_alive, NULL },
	{ "Hc", select_resumed_thread, NULL },
	{ "g", read_registers, NULL },
	{ "m", read_memory, NULL },
	{ "Z0,", insert_breakpoint, NULL },
	{ "Z1,", insert_breakpoint, NULL },
	{ "z0,", remove_breakpoint, NULL },
	{ "z1,", remove_breakpoint, NULL },
	{ "vCont?", NULL, "vCont;c;C;s;S;r" },
	{ "vCont;", resume_by_actions, NULL },
	{ "bc", resume_either_way, NULL },
	{ "bs", resume_either_way, NULL },
	{ "c", resume_either_way, NULL },
	{ "C", resume_either_way, NULL },
	{ "s", resume_either_way, NULL },
	{ "S", resume_either_way, NULL },
	{ "vFile:open:", gdb_open_file, NULL },
	{ "vFile:pread:", gdb_read_file, NULL },
	{ "vFile:close:", gdb_close_file, NULL },
	{ "D", detach, NULL },
	{ "vKill", detach, NULL },
	/* The past cannot be changed, and trace has no data to watch. */
	{ "G", NULL, ERROR_REPLY },
	{ "P", NULL, ERROR_REPLY },
	{ "M", NULL, ERROR_REPLY },
	{ "Z", NULL, ERROR_REPLY },
};

_Static_assert(MAX_PACKET_SIZE == 0x4000, "qSupported tells it");

static enum tw_status write_reply(struct gdb_stub *stub)
{
	const char *arguments = stub->link.packet;

	for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
		if (!take_prefix(&arguments, packets[i].prefix))
			continue;
		if (packets[i].handle)
			return packets[i].handle(stub, arguments);
		out_text(&stub->out, packets[i].reply);
		break;
	}
	return TW_OK;
}

static bool is_interrupted(void *link)
{
	return gdb_has_interrupted(link);
}

static enum tw_status serve(struct gdb_stub *stub)
{
	TRY(process_memory_list(&stub->memory, &stub->replay.view));

	const struct loaded_elf *program = process_memory_program(&stub->memory);

	if (program)
		stub->program = *program;
	gdb_keep_waiting(false);
	/* "k" kills, and has no reply. */
	while (!stub->has_detached && gdb_receive(&stub->link) && *stub->link.packet != 'k') {
		stub->text.count = 0;

		enum tw_status status = write_reply(stub);

		TRY(end_text(stub));
		if (status == TW_OK)
			gdb_send(&stub->link, stub->text.items, stub->text.count);
		else if (status == TW_EINVAL)
			gdb_send(&stub->link, ERROR_REPLY, strlen(ERROR_REPLY));
		else
			return status;
	}
	return TW_OK;
}

enum tw_status gdb_serve(struct gdb_stub *stub)
{
	stub->architecture = gdb_architecture_of(&stub->replay);
	stub->general = stub->replay.current;
	stub->replay.is_interrupted = is_interrupted;
	stub->replay.context = &stub->link;
	out_to_memory(&stub->out, &stub->text);

	enum tw_status status = serve(stub);

	ARRAY_FOR(fd, &stub->open_files)
		close(*fd);
	ARRAY_FREE(&stub->open_files);
	ARRAY_FREE(&stub->text);
	ARRAY_FREE(&stub->link.sent);
	ARRAY_FREE(&stub->memory.files);
	source_lines_free(&stub->lines);
	return status;
}

/* What GDB is told of the target: its registers, threads and frames. */
#include "cli/gdb_stub.h"
#include "formats/write/text/escape.h"

#include <inttypes.h>

struct gdb_register {
	const char *name; /* NULL ends a list */
	const char *type;
	unsigned bytes;
	unsigned count; /* if not 0, they are numbered from 0 */
};

/* The least that GDB accepts: see "Standard Target Features" in its manual. */
struct gdb_architecture {
	const char *name;
	const char *feature;
	struct gdb_register registers[6];
};

static const struct gdb_architecture aarch64 = {
	"aarch64",
	"org.gnu.gdb.aarch64.core",
	{ { "x", "int", 8, 31 },
	  { "sp", "data_ptr", 8, 0 },
	  { "pc", "code_ptr", 8, 0 },
	  { "cpsr", "int", 4, 0 } },
};

static const struct gdb_architecture aarch32 = {
	"arm",
	"org.gnu.gdb.arm.core",
	{ { "r", "int", 4, 13 },
	  { "sp", "data_ptr", 4, 0 },
	  { "lr", "int", 4, 0 },
	  { "pc", "code_ptr", 4, 0 },
	  { "cpsr", "int", 4, 0 } },
};

static const struct gdb_architecture m_profile = {
	"arm",
	"org.gnu.gdb.arm.m-profile",
	{ { "r", "int", 4, 13 },
	  { "sp", "data_ptr", 4, 0 },
	  { "lr", "int", 4, 0 },
	  { "pc", "code_ptr", 4, 0 },
	  { "xpsr", "int", 4, 0 } },
};

const struct gdb_architecture *gdb_architecture_of(const struct replay *replay)
{
	if (replay->history->item.unit->m_profile)
		return &m_profile;
	return replay_code_context(replay)->aarch64 ? &aarch64 : &aarch32;
}

enum tw_status gdb_write_description(struct gdb_stub *stub)
{
	struct out *out = &stub->out;

	out_format(out, "<target><architecture>%s</architecture><feature name=\"%s\">",
		   stub->architecture->name, stub->architecture->feature);
	for (const struct gdb_register *kind = stub->architecture->registers; kind->name; kind++) {
		for (unsigned i = 0; i < MAX(kind->count, 1); i++) {
			out_format(out, "<reg name=\"%s", kind->name);
			if (kind->count)
				out_decimal(out, i);
			out_format(out, "\" bitsize=\"%u\" type=\"%s\"/>", 8 * kind->bytes,
				   kind->type);
		}
	}
	out_text(out, "</feature></target>");
	return TW_OK;
}

size_t gdb_store_word(const struct gdb_stub *stub, uint8_t *bytes, uint64_t value)
{
	size_t size = stub->architecture->registers->bytes;

	if (stub->program.binary && binary_load(stub->program.binary)->is_big_endian)
		value = __builtin_bswap64(value) >> 8 * (sizeof(value) - size);
	store_le(bytes, value, size);
	return size;
}

/* Trace holds the program counter alone. "xx" is a byte that is unavailable. */
enum tw_status gdb_write_registers(struct gdb_stub *stub)
{
	uint8_t pc[sizeof(uint64_t)];

	TRY(replay_describe(&stub->replay, stub->general, stub->general->position));
	for (const struct gdb_register *kind = stub->architecture->registers; kind->name; kind++) {
		if (!strcmp(kind->name, "pc"))
			out_hex_bytes(&stub->out, pc,
				      gdb_store_word(stub, pc, stub->replay.history->item.address));
		else
			for (unsigned i = 0; i < MAX(kind->count, 1) * kind->bytes; i++)
				out_text(&stub->out, "xx");
	}
	return TW_OK;
}

enum tw_status gdb_write_threads(struct gdb_stub *stub)
{
	struct out *out = &stub->out;

	out_text(out, "<threads>");
	ARRAY_FOR(thread, &stub->replay.threads) {
		const struct tw_thread *info = thread->info;

		out_format(out, "<thread id=\"%" PRIx64 "\" name=\"", gdb_thread_id(thread));
		if (info->unit && info->unit->cpu >= 0)
			out_format(out, "CPU %d", info->unit->cpu);
		else if (info->unit)
			out_format(out, "trace ID 0x%x", info->unit->trace_id);
		else if (info->pid <= 0)
			out_format(out, "thread %d", info->tid);
		else
			out_markup(out, info->name);
		out_text(out, "\"/>");
	}
	out_text(out, "</threads>");
	return TW_OK;
}

/* The first frame with code after one, or the number of frames. */
static size_t caller_of(const struct backtrace *backtrace, size_t frame)
{
	while (++frame < backtrace->frames.count &&
	       !function_has_code(backtrace->frames.items[frame].function))
		continue;
	return frame;
}

enum tw_status gdb_write_frame(struct gdb_stub *stub, struct replay_thread *thread, uint64_t number)
{
	const struct backtrace *backtrace = &thread->backtrace;
	struct frame_place caller = { 0 };
	size_t frame = 0;

	TRY(replay_find_stack(&stub->replay, thread));
	for (; number && frame < backtrace->frames.count; number--)
		frame = caller_of(backtrace, frame);
	if (frame == backtrace->frames.count)
		return TW_EINVAL;
	out_format(&stub->out, "%zx,%" PRIx64, backtrace->frames.count - frame,
		   backtrace->frames.items[frame].from);
	frame = caller_of(backtrace, frame);
	if (frame < backtrace->frames.count)
		TRY(backtrace_place(backtrace, stub->replay.history, frame, &caller));
	if (caller.is_known)
		out_format(&stub->out, ",%" PRIx64, caller.pc);
	return TW_OK;
}

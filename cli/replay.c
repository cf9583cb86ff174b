#include "analysis/names.h"
#include "cli/command.h"
#include "cli/gdb_stub.h"

#include <inttypes.h>
#include <unistd.h>

static bool refuse_empty(const struct job *job, const char *path)
{
	if (job->tid.given)
		return REFUSE("%s: --tid %d ran no code that is at hand; 'tracewalk history' lists "
			      "the threads",
			      path, job->decode.tid);
	return REFUSE("%s: no trace shows code being run; 'tracewalk info' shows what the input "
		      "holds, and which binaries are missing",
		      path);
}

/* GDB shows standard error on its console. The last position is the item that was described. */
static void introduce(const struct replay *replay, const char *path)
{
	const struct tw_item *last = &replay->history->item;
	const struct tw_thread *thread;
	char room[EXCEPTION_NAME_SIZE];
	struct phrase others = { 0 };

	for (size_t i = 0; (thread = tw_history_thread(replay->history, i)); i++)
		if (thread->instructions && thread->tid >= 0 &&
		    thread->pid != replay->current->info->pid)
			phrase_add_item(&others, "%d%s%s", thread->tid, *thread->name ? " " : "",
					thread->name);
	if (others.items)
		say("%s: replaying one process; for another, choose with --tid from: %s", path,
		    phrase_end_list(&others));
	if (replay->current->ends_in_gap)
		say("%s: the trace ends in a gap, so the replay starts before that", path);
	else if (last->kind == TW_ITEM_EVENT)
		say("%s: the trace ends in an exception (%s) at 0x%" PRIx64, path,
		    unit_exception_name(last->unit, last->exception.type, room), last->address);
}

static bool serve(struct job *job, const char *path, const struct tw_capture *capture,
		  struct tw_history *history)
{
	struct gdb_stub stub = { .link = { .fd = STDIN_FILENO, .out = &job->output.out },
				 .memory.capture = capture };
	enum tw_status status = replay_open(&stub.replay, history, &job->decode);

	if (status == TW_OK && !job->quiet)
		introduce(&stub.replay, path);
	if (status == TW_OK)
		status = gdb_serve(&stub);
	replay_free(&stub.replay);
	return status == TW_END ? refuse_empty(job, path) : job_end_decoding(job, path, status);
}

static bool replay(struct job *job, const void *values, const char *path,
		   const struct tw_capture *capture)
{
	struct tw_decode_opts of_all_threads = job->decode;
	struct tw_history *history = NULL;

	(void)values;
	of_all_threads.filters &= ~(uint32_t)TW_FILTER_TID;

	bool done =
		job_end_decoding(job, path,
				 history_new_of_all_threads(capture, &of_all_threads, &history)) &&
		job_report(job, path, capture, tw_history_losses(history)) &&
		job_check_strict(job) && serve(job, path, capture, history);

	tw_history_free(history);
	return done;
}

static bool check_options(const struct job *job)
{
	if (job->output_path || !strcmp(job->operands.items[0], "-"))
		return REFUSE("replay talks to GDB on standard input and output; name a file as "
			      "the input, and leave -o out");
	if (job->binary.text)
		return REFUSE("--binary does not apply: a replay holds all that its threads ran");
	return !isatty(STDIN_FILENO) ||
	       REFUSE("replay talks to GDB, and not to a terminal; in GDB, give: target remote | "
		      "tracewalk replay %s",
		      job->operands.items[0]);
}

static enum exit_status run(struct job *job, const void *values)
{
	if (!check_options(job))
		return EXIT_USAGE;
	gdb_keep_waiting(true);
	return job_run_on_capture(job, values, replay);
}

const struct command replay_command = {
	.name = "replay",
	.summary = "step through the trace in GDB, forwards and backwards",
	.operands = "INPUT",
	.details =
		"Speaks GDB's remote protocol on standard input and output, and starts at the end\n"
		"of the trace. It replays the threads of one process: that of --tid, else one\n"
		"that crashed, else the busiest. Trace holds no data, so of the registers only\n"
		"the program counter is known. 'monitor backtrace' shows the call stack.\n",
	.examples =
		"  gdb-multiarch -ex 'target remote | tracewalk replay perf.data'\n"
		"  gdb-multiarch -ex 'target remote | tracewalk replay trace.bin --elf fw.elf'\n",
	.least_operands = 1,
	.most_operands = 1,
	.options = (const struct option[]){ { 0 } },
	.values_size = 1,
	.shared_options = CAPTURE_OPTIONS,
	.run = run,
};

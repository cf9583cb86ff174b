/*
 * Programs that are already compiled depend on these sizes and offsets, which are those of 64-bit
 * machines. If one fails, the change breaks them: see "Stability" in docs/library.md.
 */
#include <tracewalk/tracewalk.h>

#define FIXED_SIZE(type, bytes) _Static_assert(sizeof(struct type) == (bytes), #type " is fixed")
#define FIXED_PLACE(type, field, offset) \
	_Static_assert(offsetof(struct type, field) == (offset), #field " has moved")

#if UINTPTR_MAX == UINT64_MAX
/* In arrays. */
FIXED_SIZE(tw_range_count, 56);
FIXED_SIZE(tw_branch_count, 40);
FIXED_SIZE(tw_binary_counts, 40);
FIXED_SIZE(tw_code_file, 24);
FIXED_SIZE(tw_address_filter, 24);
/* In the caller's memory. */
FIXED_SIZE(tw_error, 1024);
FIXED_SIZE(tw_spe_place, 24);
/* In the middle of other structs. */
FIXED_SIZE(tw_registers, 32);
FIXED_SIZE(tw_context, 16);

/* The others grow at their ends, so what was last in the first release stays where it is. */
FIXED_PLACE(tw_open_opts, midr, 88);
FIXED_PLACE(tw_open_opts, given, 96);
FIXED_PLACE(tw_cpu_opts, tid, 60);
FIXED_PLACE(tw_mapping_opts, pid, 48);
FIXED_PLACE(tw_decode_opts, progress_context, 64);
FIXED_PLACE(tw_stream_opts, cpu, 48);
FIXED_PLACE(tw_unit, skipped, 64);
FIXED_PLACE(tw_unit, inferred, 72);
FIXED_PLACE(tw_run, tid, 36);
FIXED_PLACE(tw_loss, address, 64);
FIXED_PLACE(tw_loss, inherited, 72);
FIXED_PLACE(tw_symbol, size, 16);
FIXED_PLACE(tw_packet, problem, 96);
FIXED_PLACE(tw_element, range, 32);
FIXED_PLACE(tw_item, instruction, 96);
FIXED_PLACE(tw_thread, instructions, 32);
FIXED_PLACE(tw_history_stats, bytes_decoded, 832);
FIXED_PLACE(tw_spe_packet, index, 48);
FIXED_PLACE(tw_spe_record, command, 136);
#endif

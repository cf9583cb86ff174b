/*
 * Lists the loads that SPE sampled and that missed the first-level cache.
 *
 *	slow_loads CAPTURE
 */
#include <inttypes.h>
#include <stdio.h>
#include <tracewalk/tracewalk.h>

static enum tw_status print_misses(struct tw_spe_records *records)
{
	const struct tw_spe_record *record;
	enum tw_status status;

	/* A field that a record lacks is zero; record->fields tells the two apart. */
	while ((status = tw_spe_records_next(records, &record)) == TW_OK)
		if (record->op == TW_SPE_OP_LOAD && (record->events & TW_SPE_L1D_MISS))
			printf("0x%" PRIx64 " read 0x%" PRIx64 " in %d cycles\n", record->pc,
			       record->va, record->total_latency);
	return status;
}

int main(int argc, char **argv)
{
	struct tw_capture *capture = NULL;
	struct tw_spe_records *records = NULL;
	enum tw_status status;

	if (argc != 2) {
		fputs("usage: slow_loads CAPTURE\n", stderr);
		return 2;
	}
	/* Only raw bytes need the protocol: a perf.data file names its own. */
	status = tw_capture_open(argv[1], TW_OPTS(tw_open_opts, .protocol = TW_PROTOCOL_SPE),
				 &capture, NULL);
	if (status == TW_OK)
		status = tw_spe_records_new(capture, NULL, &records);
	if (status == TW_OK)
		status = print_misses(records);
	tw_spe_records_free(records);
	tw_capture_free(capture);
	if (status < 0)
		fprintf(stderr, "slow_loads: %s\n", tw_status_text(status));
	return status < 0;
}

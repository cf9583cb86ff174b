/*
 * Shows how a thread came to its end: the last ten branches that it took, the latest first.
 *
 *	last_branches CAPTURE SYSROOT
 */
#include <inttypes.h>
#include <stdio.h>
#include <tracewalk/tracewalk.h>

static enum tw_status print_branches(struct tw_history *history, int wanted)
{
	const struct tw_item *item;
	enum tw_status status = tw_history_seek(history, TW_HISTORY_LAST, &item);

	for (; status == TW_OK && wanted; status = tw_history_previous(history, &item)) {
		if (item->kind == TW_ITEM_INSTRUCTION && item->instruction.taken) {
			printf("item %" PRIu64 ": 0x%" PRIx64 "\n", item->id, item->address);
			wanted--;
		}
	}
	return status;
}

int main(int argc, char **argv)
{
	struct tw_capture *capture = NULL;
	struct tw_history *history = NULL;
	enum tw_status status;

	if (argc != 3) {
		fputs("usage: last_branches CAPTURE SYSROOT\n", stderr);
		return 2;
	}
	status =
		tw_capture_open(argv[1], TW_OPTS(tw_open_opts, .sysroot = argv[2]), &capture, NULL);
	/* Without TW_FILTER_TID, this is the first thread that ran. */
	if (status == TW_OK)
		status = tw_history_new(capture, NULL, &history);
	if (status == TW_OK)
		status = print_branches(history, 10);
	tw_history_free(history);
	tw_capture_free(capture);
	if (status < 0)
		fprintf(stderr, "last_branches: %s\n", tw_status_text(status));
	return status < 0;
}

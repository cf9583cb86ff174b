/*
 * Trace followed through code, both from the input, into elements and maybe into a history and
 * branch lists. The two walkers must agree.
 */
#include "fuzz/support/layers.h"
#include "fuzz/support/rig.h"

static void make_lists(const struct rig *rig)
{
	struct tw_branch_lists *lists;

	CHECK_OK(tw_branch_lists_new(&lists));
	CHECK_OK(tw_branch_lists_add(lists, rig->capture, &rig->opts));
	check_losses(tw_branch_lists_losses(lists), NULL);
	tw_branch_lists_free(lists);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct transcript first = { 0 }, second = { 0 };
	struct rig rig = rig_etm(data, size);

	rig.capture->tuning = rig.tuning;
	if (rig.flags & RIG_HISTORY)
		check_history(rig.capture, &rig.opts);
	if (rig.flags & RIG_LISTS)
		make_lists(&rig);
	if (rig.opts.walker == TW_WALKER_CAPSTONE) {
		check_elements(rig.capture, &rig.opts, &first);
		rig.opts.walker = TW_WALKER_FAST;
		check_elements(rig.capture, &rig.opts, &second);
		check_equal(&first, &second);
	} else {
		check_elements(rig.capture, &rig.opts, NULL);
	}
	tw_capture_free(rig.capture);
	return 0;
}

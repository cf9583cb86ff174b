#include "cli/report.h"

#include "cli/losses.h"

#include <unistd.h>

static void list_filters(const struct job *job, struct phrase *list)
{
	const struct spe_filter *spe = &job->selection.spe;

	if (job->binary.text)
		phrase_add_item(list, "--binary %s", job->binary.text);
	if (job->decode.buffer)
		phrase_add_item(list, "--buffer %s", job->decode.buffer);
	if (job->trace_id.given)
		phrase_add_item(list, "--trace-id 0x%x", job->decode.trace_id);
	if (job->cpu.given)
		phrase_add_item(list, "--cpu %d", job->decode.cpu);
	if (job->tid.given)
		phrase_add_item(list, "--tid %d", job->decode.tid);
	if (window_is_given(&job->window))
		phrase_add_item(list, "--time");
	if (spe->ops)
		phrase_add_item(list, "--op");
	if (spe->events)
		phrase_add_item(list, "--event");
	if (spe->least_latency)
		phrase_add_item(list, "--min-latency %u", spe->least_latency);
}

bool page_begin(struct job *job)
{
	struct phrase filters = { 0 };

	list_filters(job, &filters);
	html_page_begin(job->page, job->operands.count, filters.text);
	return !isatty(job->output.out.fd) ||
	       REFUSE("a page is not for a terminal; give -o FILE, and open that in a browser");
}

static void add_losses(const struct job *job)
{
	ARRAY_FOR(kept, &job->losses.entries) {
		struct tw_loss loss = *kept;

		/* The job keeps them as a saved file would, but they may be this machine's own. */
		loss.inherited = job->page->has_saved_input;

		struct loss_wording wording = loss_wording(&loss);

		html_page_add_loss(job->page, &loss, wording.what, wording.cause, wording.cure);
	}
}

static bool check_printed(enum tw_status status)
{
	return status == TW_OK || REFUSE("%s", tw_status_text(status));
}

bool page_print_counts(const struct job *job, const struct report *report)
{
	add_losses(job);
	return check_printed(html_page_write_counts(job->page, report));
}

bool page_print_samples(const struct job *job, const struct spe_report *report)
{
	add_losses(job);
	return check_printed(html_page_write_samples(job->page, report));
}

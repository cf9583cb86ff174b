/* Raw trace that is dumped while it comes from a pipe. */
#ifndef CLI_LIVE_H
#define CLI_LIVE_H

#include "cli/job.h"
#include "formats/write/dump/dump.h"

/*
 * Reads job->pipe until what has come opens as raw trace. *capture stays NULL if the pipe ends
 * first, or holds anything else. False after saying why.
 */
bool live_open(struct job *job, struct tw_capture **capture);

/* As dump_capture() and job_report(), for such a capture, until the pipe ends. */
bool live_dump(struct job *job, const char *path, struct tw_capture *capture,
	       struct dump_opts opts);

#endif

/* record --list: the drivers, with their PMUs, terms and sinks. */
#ifndef CLI_RECORD_LIST_H
#define CLI_RECORD_LIST_H

#include "record/record.h"

void list_drivers(struct out *out, const struct record_opts *opts, bool json);

#endif

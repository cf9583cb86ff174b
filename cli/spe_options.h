/* The filters of SPE records, as options that fill in a struct spe_filter. */
#ifndef CLI_SPE_OPTIONS_H
#define CLI_SPE_OPTIONS_H

#include "cli/options.h"

extern const struct option spe_filter_options[];

#endif

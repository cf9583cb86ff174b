/* Features that correct what the records say, and so are read after them. */
#ifndef FORMATS_READ_PERF_FEATURES_H
#define FORMATS_READ_PERF_FEATURES_H

#include "formats/read/perf/recording.h"

/* features.c */

MUST_CHECK enum tw_status perf_read_late_features(struct recording *recording);

/* hiperf.c */

/* Takes the build IDs of the list of files, which may be empty, and corrects the kernel's maps. */
MUST_CHECK enum tw_status hiperf_take_files(struct recording *recording, struct reader files);

#endif

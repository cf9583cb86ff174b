/* perf.data, compressed or not. Further parts are the files of its sysroot and of --kcore. */
#include "fuzz/support/folder.h"
#include "fuzz/support/opened.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct tw_open_opts *opts =
		TW_OPTS(tw_open_opts, .sysroot = folder_path(), .temp_dir = folder_path());
	struct tw_capture *capture;
	struct tw_error error;
	const char *path;

	if (may_climb(data, size))
		return INPUT_REJECTED;
	path = folder_fill("data", reader_of(data, size));
	if (memmem(data, size, "kcore_dir/", strlen("kcore_dir/")))
		path = folder_path();
	if (check_status(tw_capture_open(path, opts, &capture, &error), &error))
		check_capture(capture);
	return 0;
}

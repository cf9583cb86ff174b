/* A snapshot folder. The first part is snapshot.ini. */
#include "fuzz/support/folder.h"
#include "fuzz/support/opened.h"

#include <ctype.h>

/* A snapshot may name any file. Only a slash that follows a letter or digit is sure to stay in. */
static bool may_leave_folder(const uint8_t *data, size_t size)
{
	for (size_t i = 1; i < size; i++)
		if ((data[i] == '/' || data[i] == '\\') && !isalnum(data[i - 1]))
			return true;
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct tw_open_opts *opts = TW_OPTS(tw_open_opts, .temp_dir = folder_path());
	struct tw_capture *capture;
	struct tw_error error;
	const char *path;

	if (may_leave_folder(data, size))
		return INPUT_REJECTED;
	path = folder_fill("snapshot.ini", reader_of(data, size));
	if (check_status(tw_capture_open(size % 2 ? path : folder_path(), opts, &capture, &error),
			 &error))
		check_capture(capture);
	return 0;
}

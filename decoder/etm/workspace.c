/* Where followers put their elements. */
#include "decoder/etm/follower.h"

enum tw_status workspace_init(struct workspace *workspace, const struct tw_capture *capture,
			      const struct tw_decode_opts *opts)
{
	memset(workspace, 0, sizeof(*workspace));
	workspace->capture = capture;
	workspace->opts = opts;
	address_forms_init(&workspace->forms);
	return blocks_init(&workspace->blocks, capture->spaces, opts->walker);
}

void workspace_free(struct workspace *workspace)
{
	blocks_free(&workspace->blocks);
	ARRAY_FREE(&workspace->elements);
}

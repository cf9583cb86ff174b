/* Finding the files of a recorded binary. binary.h has the making of a search. */
#ifndef DISASM_SEARCH_H
#define DISASM_SEARCH_H

#include "disasm/code_file.h"

/* The best that came of looking for a file. Start with FINDING_NONE. */
struct finding {
	enum binary_state state;
	struct code_file file; /* open if it is loaded */
	char *path;	       /* that was loaded, or rejected; or NULL */
	char *problem;
};

#define FINDING_NONE ((struct finding){ .state = BINARY_MISSING })

/* Notes how opening finding->file went, unless an earlier failure says more. */
void finding_note(struct finding *finding, const char *path, enum tw_status status,
		  const struct tw_error *error);
/* Likewise for one that did open, which may be another build. Each is "" if none was recorded. */
void finding_judge(struct finding *finding, const char *path, const char *build_id,
		   const char *checksum);
void finding_free(struct finding *finding);

struct search *search_retain(struct search *search);

void search_binary(const struct search *search, const char *path, const char *build_id,
		   const char *checksum, struct finding *finding);

/* Looks for the separate debug file of a loaded binary. search may be NULL. */
void search_debug_file(const struct search *search, const char *recorded_path,
		       const struct finding *binary, struct finding *finding);

#endif

/*
 * Follows one excerpt through the code, with every choice of forms at the patch sites on its way.
 */
#ifndef DECODER_STREAM_FORM_SEARCH_H
#define DECODER_STREAM_FORM_SEARCH_H

#include "decoder/stream/excerpts.h"
#include "disasm/blocks.h"
#include "image/kernel/sites.h"

enum {
	MAX_CHOICES = 64
};

/* The first two are a form's index. */
enum verdict {
	VERDICT_FALSE,
	VERDICT_TRUE,
	VERDICT_NONE,	  /* as yet */
	VERDICT_CHANGING, /* the trace shows both */
};

struct condition {
	uint8_t kind;	 /* enum condition_kind */
	uint8_t verdict; /* enum verdict */
	uint8_t chosen;	 /* likewise, on the path that is being tried */
	bool is_met;	 /* it is in the search's list */
};

/* A patch site of which a form is a waypoint, or is unknown and has the size 0. */
struct branching_site {
	uint64_t address;
	const struct patch_site *site;
	struct block forms[2];
};

struct choice_of_form {
	uint32_t condition;
	bool value;
};

struct form_search {
	struct blocks blocks;
	struct code_context context;
	struct excerpts excerpts;
	ARRAY(struct branching_site) sites; /* by address */
	struct condition *conditions;

	/* What the last search found: */
	bool fits;	     /* some path gives the excerpt, or leaves the known code */
	bool has_chosen;     /* it met a condition that was open to it */
	bool may_return;     /* one may end in an indirect branch that is no ERET */
	ARRAY(uint32_t) met; /* conditions, on any path that was tried */
	uint32_t forced_count;
	struct choice_of_form forced[MAX_CHOICES]; /* that all paths which fit have made */
};

/*
 * It is all zeros. Reads the whole capture. Returns TW_OK, TW_EIO or TW_ENOMEM. Free it either way.
 */
MUST_CHECK enum tw_status form_search_init(struct form_search *search,
					   const struct tw_capture *capture);
void form_search_free(struct form_search *search);

/* The first site at or above an address, or NULL. */
const struct branching_site *form_search_site(const struct form_search *search, uint64_t address);

/*
 * Where both forms of a site lead on an E atom, with no call; the site's own address if they
 * differ.
 */
uint64_t form_search_meeting(struct form_search *search, const struct branching_site *site);

/* doubted is a mask of the kinds of condition whose verdicts are set aside. */
void search_forms(struct form_search *search, const struct excerpt *excerpt, uint32_t doubted);

#endif

/* Where code belongs in a sample profile, by the names and discriminators of its reader. */
#ifndef ANALYSIS_PROFILE_SAMPLE_SITES_H
#define ANALYSIS_PROFILE_SAMPLE_SITES_H

#include "analysis/profile/sample_profile.h"
#include "analysis/source/inline_stack.h"

/* Set the first two; the rest starts as zeros. */
struct sample_sites {
	struct sample_profile *profile;
	const struct tw_binary *binary;
	struct table roots;   /* a name to 1 + an index into the profile's roots */
	struct table numbers; /* DWARF's instance to 1 + an index into functions */
	ARRAY(struct sample_function *) functions;
	struct table sites; /* a function and a place in it to 1 + an index into its sites */
};

/* Each of these makes what is not there yet, and gives NULL if memory ran out. */

/* A symbol as the reader would look it up, among the profile's names. */
const char *sample_name(struct sample_sites *sites, const char *symbol);

/* The instance and its callers must have names. */
struct sample_function *sample_function_of(struct sample_sites *sites,
					   const struct function_instance *instance);

/* The site of some code. It lasts until its function gets another. */
struct sample_site *sample_site_of(struct sample_sites *sites, struct inline_frame frame);

/* How many runs of the source one run of an instruction stands for, in an unrolled loop. */
uint32_t duplication_factor(const struct sample_profile *profile, uint32_t discriminator);

void sample_sites_free(struct sample_sites *sites);

#endif

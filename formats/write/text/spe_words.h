/* The words for what SPE records hold. */
#ifndef FORMATS_WRITE_TEXT_SPE_WORDS_H
#define FORMATS_WRITE_TEXT_SPE_WORDS_H

#include "formats/write/text/out.h"

#include <tracewalk/spe.h>

/* NULL past the last. */
const char *spe_op_name(size_t op);

struct spe_event_words {
	enum tw_spe_event event;
	const char *name;   /* in reports and options; perf's, where it has one */
	const char *packet; /* in perf's dumps */
};

/* In the order of perf's dumps. NULL past the last. */
const struct spe_event_words *spe_event_at(size_t index);

/* Each of these puts at most 400 bytes, in the words of perf report -D. */
char *put_spe_operation(char *at, uint8_t op_class, uint8_t subclass);
/* A space comes before each word. */
char *put_spe_events(char *at, uint64_t events);
char *put_spe_packet(char *at, const struct tw_spe_packet *packet);

#endif

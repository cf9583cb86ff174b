/* What the options say of the units of raw trace. */
#ifndef FORMATS_READ_RAW_GIVEN_H
#define FORMATS_READ_RAW_GIVEN_H

#include "formats/read/input.h"

static inline bool protocol_is_given(const struct tw_open_opts *opts)
{
	return opts->protocol || opts->given & TW_SETTING_PROTOCOL;
}

/* Protocols share the places of registers. False if only those of others are named as given. */
bool registers_suit(const struct tw_open_opts *opts, enum tw_protocol protocol);

/* A unit of a protocol, with the registers that are given for it. *given gets their settings. */
struct tw_unit given_unit(const struct tw_open_opts *opts, enum tw_protocol protocol, uint8_t id,
			  uint32_t *given);

/* Fails with TW_EINVAL unless the registers suit one of its units. */
MUST_CHECK enum tw_status check_registers(const struct input *input,
					  const struct tw_capture *capture);

#endif

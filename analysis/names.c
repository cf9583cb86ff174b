#include "analysis/names.h"

#include "base/bits.h"

#include <string.h>

const char *isa_name(size_t isa)
{
	static const char *const names[] = {
		[TW_ISA_A64] = "a64",
		[TW_ISA_A32] = "a32",
		[TW_ISA_T32] = "t32",
	};

	return NAME_AT(names, isa);
}

const char *waypoint_name(size_t waypoint)
{
	static const char *const names[] = {
		[TW_WAYPOINT_NONE] = "none",	     [TW_WAYPOINT_DIRECT] = "direct",
		[TW_WAYPOINT_INDIRECT] = "indirect", [TW_WAYPOINT_ISB] = "isb",
		[TW_WAYPOINT_WAIT] = "wait",	     [TW_WAYPOINT_TSTART] = "tstart",
		[TW_WAYPOINT_BARRIER] = "barrier",
	};

	return NAME_AT(names, waypoint);
}

const char *framing_name(size_t framing)
{
	static const char *const names[] = {
		[TW_FRAMING_AUTO] = "auto",	  [TW_FRAMING_NONE] = "none",
		[TW_FRAMING_MEMORY] = "memory",	  [TW_FRAMING_TPIU] = "tpiu",
		[TW_FRAMING_DSTREAM] = "dstream",
	};

	return NAME_AT(names, framing);
}

const char *security_name(size_t security)
{
	static const char *const names[] = {
		[TW_SECURE] = "secure",
		[TW_NON_SECURE] = "non-secure",
		[TW_ROOT] = "root",
		[TW_REALM] = "realm",
	};

	return NAME_AT(names, security);
}

const char *transaction_name(size_t transaction)
{
	static const char *const names[] = {
		[TW_TRANSACTION_OPEN] = "open",
		[TW_TRANSACTION_START] = "start",
		[TW_TRANSACTION_COMMIT] = "commit",
		[TW_TRANSACTION_FAILURE] = "failure",
	};

	return NAME_AT(names, transaction);
}

const char *binary_short_name(const struct tw_binary *binary)
{
	const char *path = tw_binary_path(binary);
	const char *name = basename(path);

	return *name ? name : path;
}

/* An MTB's trace and its code, through all that reads them. */
#include "fuzz/support/aarch32.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_aarch32(data, size, TW_PROTOCOL_MTB);
	return 0;
}

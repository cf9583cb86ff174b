/* An ITM's trace, through all that reads it. */
#include "fuzz/support/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_records(data, size, TW_PROTOCOL_ITM);
	return 0;
}

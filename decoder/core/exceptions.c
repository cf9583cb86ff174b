#include "decoder/core/exceptions.h"

#include <stdio.h>

const char *exception_number_name(uint64_t number, char room[EXCEPTION_NAME_SIZE])
{
	static const char *const names[M_FIRST_IRQ] = {
		[0] = "thread mode", [1] = "reset",	    [2] = "NMI",	[3] = "HardFault",
		[4] = "MemManage",   [5] = "BusFault",	    [6] = "UsageFault", [7] = "SecureFault",
		[11] = "SVCall",     [12] = "DebugMonitor", [14] = "PendSV",	[15] = "SysTick",
	};

	if (number < M_FIRST_IRQ)
		return names[number];
	snprintf(room, EXCEPTION_NAME_SIZE, "IRQ %u", (unsigned)(number - M_FIRST_IRQ));
	return room;
}

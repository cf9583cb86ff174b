/* Ends QEMU when the recorder is killed, or gives up. */
#ifndef RECORD_PLUGIN_WATCHDOG_H
#define RECORD_PLUGIN_WATCHDOG_H

#include "record/plugin/channel.h"

/* Starts the thread that does so, once in each process. False if it cannot be made. */
bool watchdog_start(struct channel *channel);

#endif

/* libtracewalk: a decoder of Arm hardware trace. This includes every layer; start at capture.h. */
#ifndef TRACEWALK_TRACEWALK_H
#define TRACEWALK_TRACEWALK_H

#include <tracewalk/branch_lists.h>
#include <tracewalk/capture.h>
#include <tracewalk/counts.h>
#include <tracewalk/elements.h>
#include <tracewalk/history.h>
#include <tracewalk/packets.h>
#include <tracewalk/spe.h>
#include <tracewalk/stream.h>

#endif

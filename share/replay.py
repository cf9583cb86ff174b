"""Gives GDB the call stack that the trace shows, while it is connected to `tracewalk replay`.

GDB unwinds from the stack pointer, which trace lacks. With this, backtrace, next, until and finish
work, in both directions. It needs GDB 13 or later: `gdb-multiarch -x replay.py`.
"""

import re
from typing import List, NamedTuple, Optional

import gdb
import gdb.unwinder

# GDB takes this for the base of every frame. No memory is known there, so no variable has a value.
NOWHERE = 0xF0000000
REPLY = re.compile(r'received: "([0-9a-f]+,[0-9a-f,]+)"')


class FrameId(NamedTuple):
    """GDB only compares these: the last two are the frame's depth and its first item."""

    sp: gdb.Value
    pc: gdb.Value
    special: gdb.Value


def ask_for_frame(index: int) -> List[int]:
    """A frame's depth, its first item and, if known, its return address. Other stubs give none."""
    connection = gdb.selected_inferior().connection
    if connection is None or connection.type != "remote":
        return []
    packet = f"qtracewalk.frame:{gdb.selected_thread().ptid[1]:x},{index:x}"
    # The connection's send_packet() would discard the frames that are being unwound.
    reply = REPLY.search(gdb.execute(f"maintenance packet {packet}", to_string=True))
    return [int(word, 16) for word in reply[1].split(",")] if reply else []


class TraceUnwinder(gdb.unwinder.Unwinder):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("tracewalk")
        # GDB's levels of the frames so far. They count inlined functions, and the stub does not.
        self.levels: List[int] = []

    def index_of(self, frame: "gdb.PendingFrame") -> int:
        # The stack pointer is unavailable in the innermost frame, and not saved in the others.
        is_caller = frame.read_register("sp").is_optimized_out
        while self.levels and (not is_caller or self.levels[-1] >= frame.level()):
            self.levels.pop()
        self.levels.append(frame.level())
        return len(self.levels) - 1

    def __call__(self, frame: "gdb.PendingFrame") -> Optional["gdb.UnwindInfo"]:
        pc = frame.read_register("pc")
        # The only way to end a stack without an error is to repeat its last frame.
        is_past_last = int(pc) == NOWHERE
        words = ask_for_frame(self.index_of(frame) - is_past_last)
        if not words:
            return None
        depth, first_item, return_address = map(gdb.Value, (words + [NOWHERE])[:3])
        info = frame.create_unwind_info(FrameId(gdb.Value(NOWHERE), depth, first_item))
        info.add_saved_register("pc", return_address.cast(pc.type))
        return info


gdb.unwinder.register_unwinder(None, TraceUnwinder(), replace=True)
# Each argument would be an error about memory, and GDB would show every result as 0.
gdb.execute("set print frame-arguments presence")
gdb.execute("set print finish off")

/*
 * Tests that are written as code + trace + expected output.
 *
 * Lines take effect in order. Those before a file's first case begin each of its cases, and "#"
 * begins a comment line. Addresses, timestamps and bytes are hex without "0x"; other numbers are
 * decimal.
 *
 * Lines:
 *   == TITLE                      begins a case
 *   a64, a32, t32 or m ADDRESS [name=] [pid=] [space=]: CODE
 *                                 maps assembly for "llvm-mc". In A64, "@1000" is an address. A
 *                                 space is "el1", "el2", "el3", "root", "secure-el1", "realm-
 *                                 el2" and so on
 *   missing ADDRESS name=         maps 4 KiB of a binary that cannot be found
 *   again FIRST ADDRESS of= pid=  maps the code that one process has at FIRST into another too
 *   thread pid= tid=              puts a thread in a process
 *   unit PROTOCOL [OPTION...]     replaces the current trace unit or, if that has trace, adds
 *                                 the next CPU. The default is a plain ETMv4.5
 *   cpu N                         goes back to a unit
 *   frames memory|tpiu|dstream [fsync=] [hsync=]
 *                                 wraps all trace in frames, with a sync after so many frames or
 *                                 pairs of bytes
 *   port BYTES                    ends the frame, and adds raw bytes after it
 *   trace ITEM; ...               the current unit's packets
 *   show WORD...                  also compares "sync", "on" and "context" elements, or each
 *                                 one's "tid" or "binary"
 *   expect ELEMENT; ...           all of the current unit's elements, in order
 *   counts ENTRY; ...             all counts: "1000-1008 x3 n1" ran three times and fell through
 *                                 once; "1004>1100 x2" is an edge; "1004>? x1" leads out of the
 *                                 code
 *   losses ENTRY; ...             all losses, such as "bad_flow x1"
 *
 * The last three may be repeated to go on, and expect nothing if they are empty. A case needs at
 * least one.
 *
 * A unit's options are "maxspec=", "version=" (the minor one), "tid=", "trcconfigr=" (bits to
 * add), "m-profile", "return-stack", "broadcast", "cycles", "commit-mode-1", "context-ids",
 * "vmids", "q", "markers", "waits" and "start-is-not-p0".
 *
 * Items of trace:
 *   EEN                           atoms, oldest first
 *   start ADDRESS [CONTEXT]       A-sync, Trace Info, Trace On, and an address with a context
 *   async, info, sync (both)      with "spec=", "threshold=" or "transaction"
 *   at ADDRESS [CONTEXT]          an address; "1000t" is T32
 *   context CONTEXT, same         a context: "el0" to "el3", "secure", "root", "realm",
 *                                 "aarch32", "cid=", "vmid=". The default is Non-secure EL0
 *   exception TYPE ADDRESS [target] [pending] [CONTEXT], eret
 *                                 an exception with its return address; Exception Return
 *   commit N, cancel N, mispredict, discard
 *   q [COUNT [ADDRESS]], source ADDRESS
 *   timestamp VALUE [cycles=], marker, cycles N [commit=]
 *   event MASK, instrumentation LEVEL VALUE, tstart, tcommit, tfail
 *   on, overflow, ignore
 *   hex BYTES                     anything else. The encoder does not see these, so they do not
 *                                 enter its address history
 *   run                           ends the run
 *   20* ITEM                      repeats an item
 *
 * ETMv3 and PTM have the options "etmidr=", "etmccer=", "m-profile", "return-stack", "cycles",
 * "context-ids" and "data". They share atoms, "start", "async", "at", "context", "eret",
 * "timestamp" and "hex", and their contexts are "secure", "hyp" and "cid=". Their own items are
 * "isync ADDRESS [enabled|overflow]", "exception TYPE HANDLER [cancel]" and "update ADDRESS". The
 * MTB's is "jump SOURCE DESTINATION [exception] [start]".
 *
 * Elements:
 *   1000-1008 E                   a range; "E" or "N" if it ends in a branch; then "a32", or
 *                                 "t32=" and its instructions
 *   to 1100, vector 2000          the target of a branch; of an exception
 *   exception 14 at 1004, eret
 *   unknown 1000>1100 9           an unknown path, and its instructions
 *   gap no_mapping at 9000        a gap, with an address if it is against the code
 *   transaction open, start, commit or failure
 *   timestamp, marker, cycles, event, instrumentation, discard, context
 *                                 much as in trace
 */
#ifndef TESTS_SUPPORT_SCRIPT_H
#define TESTS_SUPPORT_SCRIPT_H

#include "record/encoder/packets.h"
#include "tests/support/aarch32_encoder.h"
#include "tests/support/sinks.h"

/* Runs every case of a file, and prints what is wrong. Returns the number that failed. */
unsigned script_run_file(const char *path, struct sink_checks *made);

/* The words of one item of a line, such as "at 1000 el1". */
struct script_words {
	const char *place; /* "file:line", for messages */
	char *items[40];   /* a word that has been taken is NULL */
	size_t count;
};

/* Cuts text up in place. */
struct script_words words_of(char *text, const char *place);

/* Takes the first word that is left; "" if there is none. */
const char *take_word(struct script_words *words);

/* Takes this word, if it is there. */
bool take_flag(struct script_words *words, const char *flag);

/* Takes "key=value" and returns the value, or NULL. */
const char *take_option(struct script_words *words, const char *key);

/* The same for a number, written as in C. It is 0 if absent. */
uint64_t take_number(struct script_words *words, const char *key);

/* Takes the first word that is left, which must be a number in this base. */
uint64_t take_digits(struct script_words *words, int base);

bool words_left(const struct script_words *words);

/* Fails the test if a word was not understood. */
void words_end(struct script_words *words);

/* Takes all the words, as bytes in hex. */
void take_bytes(struct script_words *words, struct bytes *bytes);

/* Hex, with a t after it for T32. */
struct code_address take_address(struct script_words *words);

/* Encodes the packets that one item of a trace line names. */
void script_encode(struct encoder *encoder, struct script_words *words);
void script_encode_aarch32(struct aarch32_encoder *encoder, struct script_words *words);

/* Takes what a unit line says of the registers of an ETMv3 or a PTM. */
void script_take_aarch32_options(struct tw_unit *unit, struct script_words *words);

#endif

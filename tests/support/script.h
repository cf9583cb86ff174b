/* Tests that are written as code + trace + expected output. tests/README.md gives the syntax. */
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

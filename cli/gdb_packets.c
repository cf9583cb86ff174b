#include "cli/gdb_packets.h"

#include <ctype.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

enum {
	CTRL_C = 0x03,
	ESCAPE_BIT = 0x20,
	OUTPUT_BYTES_A_PACKET = 512,
	KEEP_ALIVE_MICROSECONDS = 250000,
};

bool take_prefix(const char **text, const char *prefix)
{
	bool is_there = strncmp(*text, prefix, strlen(prefix)) == 0;

	*text += is_there ? strlen(prefix) : 0;
	return is_there;
}

/* False if there is no digit, or the number is too large. */
static bool take_digits(const char **text, size_t most, uint64_t *value)
{
	const char *start = *text;

	for (*value = 0; most-- && isxdigit((uint8_t) * *text); ++*text) {
		int digit = tolower((uint8_t) * *text);

		if (*value > UINT64_MAX >> 4)
			return false;
		*value = *value << 4 | (unsigned)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
	}
	return *text != start;
}

bool take_hex(const char **text, uint64_t *value)
{
	return take_digits(text, SIZE_MAX, value);
}

bool take_hex_byte(const char **text, uint8_t *byte)
{
	const char *start = *text;
	uint64_t value;
	bool is_whole = take_digits(text, 2, &value) && *text == start + 2;

	*byte = (uint8_t)value;
	*text = is_whole ? *text : start;
	return is_whole;
}

bool take_pair(const char **text, uint64_t *first, uint64_t *second)
{
	return take_hex(text, first) && take_prefix(text, ",") && take_hex(text, second);
}

bool take_hex_text(const char **text, char *room, size_t size)
{
	uint8_t byte;

	for (; size > 1 && take_hex_byte(text, &byte); size--)
		*room++ = (char)byte;
	*room = '\0';
	return !isxdigit((uint8_t) * *text);
}

static void send_again(struct gdb_link *link)
{
	if (link->sent.failed)
		out_fail(link->out, ENOMEM);
	if (link->sent.count)
		out_bytes(link->out, link->sent.items, link->sent.count);
	out_flush(link->out);
}

void gdb_send(struct gdb_link *link, const void *data, size_t size)
{
	struct bytes *sent = &link->sent;
	char end[PUT_NUMBER_SIZE] = "#";
	uint8_t sum = 0;

	sent->count = 0;
	bytes_put(sent, "$", 1);
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = ((const uint8_t *)data)[i];
		bool is_special = byte && strchr("$#}*", byte);

		if (is_special)
			bytes_put(sent, "}", 1);
		bytes_put_le(sent, is_special ? byte ^ ESCAPE_BIT : byte, 1);
	}
	for (size_t i = 1; i < sent->count; i++)
		sum += sent->items[i];
	bytes_put(sent, end, (size_t)(put_hex_digits(end + 1, sum, 2) - end));
	send_again(link);
}

void gdb_send_output(struct gdb_link *link, const struct bytes *text)
{
	char packet[2 * OUTPUT_BYTES_A_PACKET + PUT_NUMBER_SIZE] = "O";

	for (size_t at = 0; at < text->count;) {
		char *end = packet + 1;

		for (size_t i = 0; i < OUTPUT_BYTES_A_PACKET && at < text->count; i++)
			end = put_hex_digits(end, text->items[at++], 2);
		gdb_send(link, packet, (size_t)(end - packet));
	}
}

/* Waits for the next byte, and leaves it there. EOF at the end, or if reading fails. */
static int peek_byte(struct gdb_link *link)
{
	if (link->input_at == link->input_size) {
		ssize_t size = TEMP_FAILURE_RETRY(read(link->fd, link->input, sizeof(link->input)));

		link->input_at = 0;
		link->input_size = (size_t)MAX(size, 0);
	}
	return link->input_size ? link->input[link->input_at] : EOF;
}

static int take_byte(struct gdb_link *link)
{
	int byte = peek_byte(link);

	link->input_at += byte != EOF;
	return byte;
}

bool gdb_has_interrupted(struct gdb_link *link)
{
	while (link->input_at < link->input_size ||
	       poll(&(struct pollfd){ link->fd, POLLIN, 0 }, 1, 0) > 0) {
		if (peek_byte(link) == EOF || peek_byte(link) == '$')
			break;
		if (take_byte(link) == CTRL_C)
			return true;
	}
	return false;
}

enum packet_state {
	PACKET_SOUND,
	PACKET_CUT, /* by the end of the input, or by the next packet */
	PACKET_DAMAGED,
	PACKET_UNFIT, /* too long, or not text */
};

/* Reads what follows a "$". */
static enum packet_state read_packet(struct gdb_link *link)
{
	char checksum[3] = "";
	const char *digits = checksum;
	uint8_t sum = 0, expected;
	size_t size = 0;
	bool fits = true;

	for (int byte; (byte = peek_byte(link)) != '#'; take_byte(link)) {
		if (byte == EOF || byte == '$')
			return PACKET_CUT;
		sum += (uint8_t)byte;
		fits &= byte && size < MAX_PACKET_SIZE;
		if (fits)
			link->packet[size++] = (char)byte;
	}
	link->packet[size] = '\0';
	take_byte(link);
	for (size_t i = 0; i < 2; i++) {
		if (peek_byte(link) == EOF || peek_byte(link) == '$')
			return PACKET_CUT;
		checksum[i] = (char)take_byte(link);
	}
	if (!take_hex_byte(&digits, &expected) || sum != expected)
		return PACKET_DAMAGED;
	return fits ? PACKET_SOUND : PACKET_UNFIT;
}

bool gdb_receive(struct gdb_link *link)
{
	for (int byte; out_flush(link->out) && (byte = take_byte(link)) != EOF;) {
		if (byte == '-' && !link->omits_acks)
			send_again(link);

		enum packet_state state = byte == '$' ? read_packet(link) : PACKET_CUT;

		if (state == PACKET_CUT)
			continue;
		if (!link->omits_acks)
			out_char(link->out, state == PACKET_DAMAGED ? '-' : '+');
		if (state == PACKET_SOUND)
			return out_flush(link->out);
		if (state == PACKET_UNFIT || link->omits_acks)
			gdb_send(link, ERROR_REPLY, strlen(ERROR_REPLY));
	}
	return false;
}

static void send_line_feed(int number)
{
	int saved = errno;
	ssize_t written = write(STDOUT_FILENO, "\n", 1);

	(void)number;
	(void)written;
	errno = saved;
}

void gdb_keep_waiting(bool on)
{
	const struct timeval period = { .tv_usec = on ? KEEP_ALIVE_MICROSECONDS : 0 };

	sigaction(SIGALRM,
		  &(struct sigaction){ .sa_handler = send_line_feed, .sa_flags = SA_RESTART },
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

#include "formats/write/text/out.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void out_to_fd(struct out *out, int fd)
{
	out->at = out->buffer;
	out->memory = NULL;
	out->fd = fd;
	out->error = 0;
}

void out_to_memory(struct out *out, struct bytes *memory)
{
	out_to_fd(out, -1);
	out->memory = memory;
}

/* Returns 0 or an errno. */
static int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		ssize_t written = write(fd, data, size);

		if (written > 0) {
			data += written;
			size -= (size_t)written;
		} else if (!written) {
			return EIO;
		} else if (errno == EAGAIN) {
			/* Whoever shares the descriptor made it non-blocking. */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return errno;
		}
	}
	return 0;
}

bool out_flush(struct out *out)
{
	size_t size = (size_t)(out->at - out->buffer);

	out->at = out->buffer;
	if (out->error || !size)
		return !out->error;
	if (out->memory) {
		bytes_put(out->memory, out->buffer, size);
		out->error = out->memory->failed ? ENOMEM : 0;
	} else {
		out->error = write_all(out->fd, out->buffer, size);
	}
	return !out->error;
}

char *put_long_decimal(char *at, uint64_t value)
{
	uint64_t digits = decimal8((uint32_t)(value % DECIMAL8_LIMIT));

	at = put_decimal(at, value / DECIMAL8_LIMIT);
	store_le((uint8_t *)at, digits + '0' * EACH_BYTE, sizeof(digits));
	return at + sizeof(digits);
}

void out_long_bytes(struct out *out, const void *data, size_t size)
{
	for (size_t done = 0; done < size; done += OUT_MAX_RESERVE) {
		size_t part = MIN(size - done, OUT_MAX_RESERVE);

		out_commit(out, put_bytes(out_reserve(out, part), (const char *)data + done, part));
	}
}

void out_hex_bytes(struct out *out, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		out_commit(out, put_hex_digits(out_reserve(out, PUT_NUMBER_SIZE), bytes[i], 2));
}

void out_padding(struct out *out, size_t used, size_t width)
{
	for (; used < width; used++)
		out_char(out, ' ');
}

void out_format(struct out *out, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int size = vasprintf(&text, format, arguments);
	va_end(arguments);

	if (size < 0) {
		out_fail(out, ENOMEM);
		return;
	}
	out_bytes(out, text, (size_t)size);
	free(text);
}

/* JSON Lines: json_begin(), any keys, json_end(). Kinds, keys and names are our own short words. */
#ifndef FORMATS_WRITE_TEXT_JSON_H
#define FORMATS_WRITE_TEXT_JSON_H

#include "formats/write/text/escape.h"

static ALWAYS_INLINE void json_begin(struct out *out, const char *kind)
{
	out_text(out, "{\"kind\":\"");
	out_text(out, kind);
	out_char(out, '"');
}

static ALWAYS_INLINE void json_end(struct out *out)
{
	out_text(out, "}\n");
}

/* Reserves room for a key and a short value, and puts the key. */
static ALWAYS_INLINE char *json_put_key(struct out *out, const char *key)
{
	return put_text(put_text(put_text(out_reserve(out, OUT_MAX_RESERVE), ",\""), key), "\":");
}

/* A key whose value the caller prints. */
static ALWAYS_INLINE void json_key(struct out *out, const char *key)
{
	out_commit(out, json_put_key(out, key));
}

/* An address, a mask or a timestamp. It is a string, because JSON's numbers lose high bits. */
static ALWAYS_INLINE void json_hex(struct out *out, const char *key, uint64_t value)
{
	out_commit(out, put_text(put_hex(put_text(json_put_key(out, key), "\"0x"), value), "\""));
}

static ALWAYS_INLINE void json_number(struct out *out, const char *key, uint64_t value)
{
	out_commit(out, put_decimal(json_put_key(out, key), value));
}

/* A CPU's or a thread's number. One that is negative is unknown, and left out. */
static ALWAYS_INLINE void json_id(struct out *out, const char *key, int32_t id)
{
	if (id >= 0)
		json_number(out, key, (uint64_t)id);
}

static ALWAYS_INLINE void json_bool(struct out *out, const char *key, bool value)
{
	char *at = json_put_key(out, key);

	out_commit(out, value ? put_text(at, "true") : put_text(at, "false"));
}

/* A key that is there only when it is true. */
static ALWAYS_INLINE void json_flag(struct out *out, const char *key, bool value)
{
	if (value)
		json_bool(out, key, true);
}

static ALWAYS_INLINE void json_name(struct out *out, const char *key, const char *name)
{
	out_commit(out, put_text(put_text(put_text(json_put_key(out, key), "\""), name), "\""));
}

/* Any text. NULL is left out. */
static inline void json_string(struct out *out, const char *key, const char *text)
{
	if (!text)
		return;
	json_key(out, key);
	out_json_string(out, text);
}

#endif

/* Bit fields, little-endian loads and stores, and small arithmetic. */
#ifndef BASE_BITS_H
#define BASE_BITS_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define BIT(n)		    (UINT64_C(1) << (n))
#define GENMASK(hi, lo)	    ((UINT64_MAX >> (63 - (hi))) & (UINT64_MAX << (lo)))
#define FIELD_SHIFT(mask)   __builtin_ctzll(mask)
#define FIELD_GET(mask, v)  (((uint64_t)(v) & (mask)) >> FIELD_SHIFT(mask))
#define FIELD_PREP(mask, v) (((uint64_t)(v) << FIELD_SHIFT(mask)) & (mask))
#define EACH_BYTE	    UINT64_C(0x0101010101010101) /* times a byte, it fills a word */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
/* An entry of a table of names, or NULL past the last. */
#define NAME_AT(names, index) ((index) < ARRAY_SIZE(names) ? (names)[index] : NULL)

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, as sorting wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define LIKELY(condition)   __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE	    inline __attribute__((always_inline))
#define NEVER_INLINE	    __attribute__((noinline))
#define MUST_CHECK	    __attribute__((warn_unused_result))
#define PRINTF_LIKE(at)	    __attribute__((format(printf, at, (at) + 1)))

/* The low bits of value, as a signed number. */
static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
	uint64_t sign = BIT(bits - 1);

	return (int64_t)(((value & (sign * 2 - 1)) ^ sign) - sign);
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t count_sum(bool wraps, uint64_t a, uint64_t b)
{
	return wraps ? a + b : add_saturating(a, b);
}

static inline uint16_t load_le16(const uint8_t *bytes)
{
	uint16_t value;

	memcpy(&value, bytes, sizeof(value));
	return le16toh(value);
}

static inline uint32_t load_le32(const uint8_t *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return le32toh(value);
}

static inline uint64_t load_le64(const uint8_t *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return le64toh(value);
}

/* Stores the low size bytes of value. */
static inline void store_le(uint8_t *bytes, uint64_t value, size_t size)
{
	value = htole64(value);
	memcpy(bytes, &value, size);
}

#endif

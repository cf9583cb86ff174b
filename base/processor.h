/* Instructions that not every x86-64 processor has. Only functions marked for them use them. */
#ifndef BASE_PROCESSOR_H
#define BASE_PROCESSOR_H

#include <stdbool.h>

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define BMI2 __attribute__((target("bmi2")))

/* One of two functions. The first need exist only on x86-64. */
#define CHOOSE_X86(condition, special, portable) ((condition) ? (special) : (portable))

static inline bool processor_has_avx2(void)
{
	return __builtin_cpu_supports("avx2");
}

/* Before Zen 3, AMD's PEXT and PDEP take a hundred cycles. */
static inline bool processor_has_fast_bmi2(void)
{
	return __builtin_cpu_supports("bmi2") && !__builtin_cpu_is("amdfam15h") &&
	       !__builtin_cpu_is("amdfam17h");
}

AVX2 static inline __m256i avx2_load(const unsigned char *bytes)
{
	return _mm256_loadu_si256((const __m256i_u *)bytes);
}
#else
#define CHOOSE_X86(condition, special, portable) ((void)(condition), (portable))

static inline bool processor_has_avx2(void)
{
	return false;
}

static inline bool processor_has_fast_bmi2(void)
{
	return false;
}
#endif

#endif

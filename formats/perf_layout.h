/* The numbers of perf.data. Those that are the kernel's come from its own header. */
#ifndef FORMATS_PERF_LAYOUT_H
#define FORMATS_PERF_LAYOUT_H

#include "base/bits.h"

#include <linux/perf_event.h>

/* "PERFILE2", as a number in the file's byte order. */
#define PERF_MAGIC UINT64_C(0x32454c4946524550)

/* The kernel's mapping has this name, and maybe then that of a symbol whose address it gives. */
#define PERF_KERNEL_NAME "[kernel.kallsyms]"

enum {
	PERF_PIPE_HEADER_SIZE = 16,
	PERF_FILE_HEADER_SIZE = 104,
	PERF_SECTION_SIZE = 16, /* an offset and a size */
	PERF_RECORD_HEADER_SIZE = 8,
	PERF_AUXTRACE_SIZE = 48,
	PERF_ALIGNMENT = 8,
	PERF_BUILD_ID_SIZE = 20,
	PERF_FEATURE_COUNT = 256,
	PERF_KERNEL_PID = -1,
	PERF_HOST_MACHINE = -1,
};

/* Records that the recorder makes. None has a trailer. */
enum {
	PERF_RECORD_HEADER_ATTR = 64,
	PERF_RECORD_TRACING_DATA = 66,
	PERF_RECORD_BUILD_ID = 67,
	PERF_RECORD_FINISHED_ROUND = 68,
	PERF_RECORD_AUXTRACE_INFO = 70,
	PERF_RECORD_AUXTRACE = 71,
	PERF_RECORD_TIME_CONV = 79,
	PERF_RECORD_FEATURE = 80,
	PERF_RECORD_COMPRESSED = 81,
	PERF_RECORD_COMPRESSED2 = 83,
	SIMPLEPERF_RECORD_KERNEL_SYMBOL = 32769,
	SIMPLEPERF_RECORD_SPLIT = 32772, /* a piece of a record that is too large for its header */
	SIMPLEPERF_RECORD_SPLIT_END = 32773,
};

enum perf_feature {
	PERF_FEATURE_BUILD_ID = 2,
	PERF_FEATURE_HOSTNAME = 3,
	PERF_FEATURE_ARCH = 6,
	PERF_FEATURE_NRCPUS = 7,
	PERF_FEATURE_CPUDESC = 8,
	PERF_FEATURE_CPUID = 9,
	PERF_FEATURE_CMDLINE = 11,
	PERF_FEATURE_EVENT_DESC = 12,
	PERF_FEATURE_NUMA_TOPOLOGY = 14,
	PERF_FEATURE_PMU_MAPPINGS = 16,
	PERF_FEATURE_AUXTRACE = 18,
	PERF_FEATURE_BPF_PROG_INFO = 25,
	SIMPLEPERF_FEATURE_FILE = 128,
	SIMPLEPERF_FEATURE_META_INFO = 129,
	SIMPLEPERF_FEATURE_FILE2 = 132,
	SIMPLEPERF_FEATURE_BRANCH_LIST = 133,
	SIMPLEPERF_FEATURE_INIT_MAP = 134,
	HIPERF_FEATURE_FIRST = 192,
	HIPERF_FEATURE_FILES = 192,
	HIPERF_FEATURE_LAST = 198,
	/* Our own, which other readers pass over. */
	TRACEWALK_FEATURE_LOSSES = 240,	  /* strings: why a part of the run has no trace */
	TRACEWALK_FEATURE_SPE_INFO = 241, /* the words of AUXTRACE_INFO, in version 2 */
	TRACEWALK_FEATURE_VDSO = 242,	  /* the image that 64-bit processes had */
};

/* Bit numbers in the flags of perf_event_attr, as a little-endian machine numbers them. */
#define PERF_ATTR_EXCLUDE_KERNEL 5
#define PERF_ATTR_SAMPLE_ID_ALL	 18
#define PERF_ATTR_USE_CLOCKID	 25

/* In the misc field of a build-ID entry: the byte after the ID is its length. */
#define PERF_MISC_BUILD_ID_SIZE BIT(15)

/* The body of AUX_OUTPUT_HW_ID. */
#define HW_ID_TRACE_ID GENMASK(7, 0)
#define HW_ID_SINK     GENMASK(39, 8) /* from minor version 1 */
#define HW_ID_MINOR    GENMASK(59, 56)
#define HW_ID_MAJOR    GENMASK(63, 60)

/* AUXTRACE_INFO. */
enum perf_trace_kind {
	PERF_TRACE_INTEL_PT = 1,
	PERF_TRACE_INTEL_BTS = 2,
	PERF_TRACE_CORESIGHT = 3,
	PERF_TRACE_SPE = 4,
};

/* "EMUL", in the word after the kind, which perf leaves zero and never reads. */
#define PERF_INFO_EMULATED UINT32_C(0x4c554d45)

#define CORESIGHT_INFO_PMU_TYPE GENMASK(63, 32)
#define CORESIGHT_INFO_CPUS	GENMASK(31, 0)
#define CORESIGHT_MAGIC_ETM3	UINT64_C(0x3030303030303030)
#define CORESIGHT_MAGIC_ETM4	UINT64_C(0x4040404040404040)
#define CORESIGHT_MAGIC_ETE	UINT64_C(0x5050505050505050)
#define SPE_INFO_MAGIC		UINT64_C(0x1010101010101010)
#define SPE_NO_PMU		UINT64_MAX

/* The parameters of a CPU's block. The timestamp source, if any, follows the last. */
enum {
	CORESIGHT_CONFIGR,
	CORESIGHT_TRACEIDR,
	CORESIGHT_IDR0, /* ETMCCER, of ETMv3 */
	CORESIGHT_IDR1, /* ETMIDR, of ETMv3 */
	CORESIGHT_IDR2,
	CORESIGHT_IDR8,
	CORESIGHT_AUTHSTATUS,
	CORESIGHT_DEVARCH,
	CORESIGHT_ETM3_PARAMETERS = CORESIGHT_IDR1 + 1,
	CORESIGHT_ETM4_PARAMETERS = CORESIGHT_AUTHSTATUS + 1,
	CORESIGHT_ETE_PARAMETERS = CORESIGHT_DEVARCH + 1,
};

enum {
	SPE_MIDR,
	SPE_PMU_TYPE,
};

enum {
	CORESIGHT_INFO_LAST_VERSION = 2,
	CORESIGHT_TIME_IS_KERNELS = 1, /* a timestamp source */
	SPE_INFO_LAST_VERSION = 2,
	SPE_INFO_V1_WORDS = 2,
	SPE_INFO_V2_WORDS = 4, /* before the blocks */
};

#endif

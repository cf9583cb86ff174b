/*
 * A snapshot folder while it is read: Arm's debug and trace snapshot format, ARM-ECM-0611873.
 * Its strings are the capture's.
 */
#ifndef FORMATS_READ_SNAPSHOT_SNAPSHOT_H
#define FORMATS_READ_SNAPSHOT_SNAPSHOT_H

#include "formats/read/input.h"
#include "formats/read/snapshot/ini.h"
#include "formats/read/snapshot/names.h"

/* A region of memory whose bytes are in a file. */
struct memory_dump {
	const char *file;     /* as the snapshot names it */
	const char *ini_path; /* where it does so */
	unsigned line;
	uint8_t memory_spaces;
	uint64_t address;
	uint64_t offset;
	uint64_t length; /* 0: the rest of the file */
};

enum device_class {
	DEVICE_OTHER,
	DEVICE_CORE,
	DEVICE_SOURCE,
	DEVICE_MEMORY,
};

struct device {
	enum device_class class;
	const char *ini_path;
	const char *location; /* or NULL */
	/* Of any device, name. Of a core, cpu and m_profile. Of a source, the rest. */
	struct tw_unit unit;
	const struct device *core; /* of a source; NULL if none is given */
	const struct ini_entry
		*unknown_core; /* of a source: the line that gives it one which no device is */
	bool lacks_a64;	       /* of a core */
	ARRAY(struct memory_dump) dumps;
};

struct buffer_source {
	const struct device *device;
	bool data_stream; /* its data trace, which has the next trace ID */
	bool is_replica;  /* its trace was replicated, and is read from another buffer */
};

struct buffer {
	const char *name;
	const struct ini_entry *files; /* in the metadata; NULL if the buffer cannot be used */
	enum tw_framing framing;
	uint64_t size; /* of its files that are there */
	ARRAY(struct buffer_source) sources;
	int32_t pid; /* of the address space that its trace is decoded in */
};

struct snapshot {
	const struct input *input;
	struct tw_capture *capture;
	char *folder; /* with its slash, or empty */
	struct ini metadata;
	ARRAY(struct device) devices;
	ARRAY(struct buffer) buffers;
	struct names device_names;
	struct names source_locations; /* without blanks, as are */
	struct names core_locations;
	struct ini_entry unknown_source; /* the first that a core names, as the value; or zeros */
	uint64_t ini_bytes;
	bool lacks_devices;    /* a device file could not be used, which is already a loss */
	struct tw_error error; /* of the last failure, which may yet become a mere loss */
};

/* The path of a file that the snapshot names. The caller frees it. NULL if memory ran out. */
char *snapshot_path(const struct snapshot *snapshot, const char *file);

/* Loads an .ini file of the snapshot. Call ini_free() afterwards, also when it fails. */
MUST_CHECK enum tw_status snapshot_load(struct snapshot *snapshot, const char *file,
					struct ini *ini);

/* Turns a failure into a loss, with snapshot->error as its detail. Limits and memory stay fatal. */
MUST_CHECK enum tw_status snapshot_failure_to_loss(struct snapshot *snapshot,
						   enum tw_loss_reason reason,
						   enum tw_status status);

/* Notes a loss, in words. */
#define SNAPSHOT_LOSE(snapshot, reason, ...)       \
	snapshot_failure_to_loss(snapshot, reason, \
				 FAIL(&(snapshot)->error, TW_EFORMAT, __VA_ARGS__))

/* Takes the blanks out of a location, where they mean nothing. */
void snapshot_tidy_location(char *location);

/* The register that holds a source's trace ID. */
const char *snapshot_id_register(enum tw_protocol protocol);

/* The steps of reading, in their order. */
MUST_CHECK enum tw_status snapshot_read_devices(struct snapshot *snapshot, const struct ini *index);
MUST_CHECK enum tw_status snapshot_read_metadata(struct snapshot *snapshot);
MUST_CHECK enum tw_status snapshot_mark_replicas(struct snapshot *snapshot);
MUST_CHECK enum tw_status snapshot_map_dumps(struct snapshot *snapshot);
MUST_CHECK enum tw_status snapshot_add_trace(struct snapshot *snapshot);

#endif

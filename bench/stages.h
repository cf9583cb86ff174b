/* The stages of decoding, each as one pass over a capture on one thread. */
#ifndef BENCH_STAGES_H
#define BENCH_STAGES_H

#include "bench/sample.h"

/* The sample has been started. A pass stops it, and starts it again if it has to prepare first. */
void pass_memory(struct tw_capture *capture, struct bench_sample *sample);
void pass_file(struct tw_capture *capture, struct bench_sample *sample);
void pass_frames(struct tw_capture *capture, struct bench_sample *sample);
void pass_packets(struct tw_capture *capture, struct bench_sample *sample);
void pass_writes(struct tw_capture *capture, struct bench_sample *sample);
void pass_elements(struct tw_capture *capture, struct bench_sample *sample);
void pass_counts(struct tw_capture *capture, struct bench_sample *sample);
void pass_records(struct tw_capture *capture, struct bench_sample *sample);
/* Reset and decode of short traces of that many bytes, into an edge map. */
void pass_edges_4096(struct tw_capture *capture, struct bench_sample *sample);
void pass_edges_64(struct tw_capture *capture, struct bench_sample *sample);
/* Times the opening, and then tells of the index and of random seeks. */
void pass_history(struct tw_capture *capture, struct bench_sample *sample);

#endif

/* Arm's build attributes, which tell what core a 32-bit ELF file was built for. */
#ifndef IMAGE_ATTRIBUTES_H
#define IMAGE_ATTRIBUTES_H

#include "image/code_file.h"

/* Sets m_profile and armv6_m. Plain bytes have no attributes, so their vector table tells. */
void attributes_read(const struct code_file *file, struct binary_image *image);

#endif

/* Private to this module: a quicker decoder for the Huffman codes of an ordinary JPEG, run inside libjpeg. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include <jpeglib.h>

typedef struct avo_huffman avo_huffman;

/* Call it after jpeg_start_decompress, on a file in memory. NULL if libjpeg's own decoder stays in place.
 * The result is the caller's to g_free once the pixels are read. */
avo_huffman *avo_huffman_install(j_decompress_ptr jpeg);
/* Whether it met anything irregular. The pixels are then void, and libjpeg's own decoder must judge the file.
 */
bool avo_huffman_gave_up(const avo_huffman *huffman);

/* A frame is a header and a payload. The header, little-endian:
 *
 *   u8 type   u24 uses (two bits for each descriptor)   u32 id   u32 payload length
 */
#pragma once

#include "protocol/channel.h"

enum {
    FRAME_HEADER_SIZE = 12,
    FRAME_MAX_PAYLOAD = 8 * 1024 * 1024, /* above the kernel's limit on a command line */
};

/* Beside the message types, those of tunnels. */
enum {
    FRAME_DATA = 0x80,
    FRAME_CREDIT, /* this many bytes were written out, so as many more may come */
    FRAME_END,    /* no more data follows */
    FRAME_RESET,  /* the same, since the connection was reset */
    FRAME_REFUSE, /* nobody reads any more */
};

struct frame {
    uint8_t type;
    uint32_t uses;
    uint32_t id;
    uint32_t length;
};

enum frame_state { FRAME_WHOLE, FRAME_PARTIAL, FRAME_MALFORMED };

void frame_write_header(const struct frame *frame, char header[FRAME_HEADER_SIZE]);
enum frame_state frame_read(const char *bytes, size_t available, struct frame *frame);
/* The use of the frame's descriptor at `index`; 0 past the last. */
enum descriptor_use frame_use(const struct frame *frame, size_t index);

/* A user's archive of a root file system is read to its end and written again as a plain tar, so
 * that an engine gets only what is whole, and in a form that all of them take. */
#pragma once

#include "runtimes/image/tar.h"

/* `input` holds a tar, compressed or not. */
bool repack_archive(int input, struct tar *tar, struct error *error);

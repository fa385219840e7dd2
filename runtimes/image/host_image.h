/* A root file system made of this host's shell and basic tools, with the libraries they need. */
#pragma once

#include "runtimes/image/tar.h"

bool host_image_pack(struct arena *arena, struct tar *tar, struct error *error);

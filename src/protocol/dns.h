/* As much of DNS as it takes to say that a name does not exist. */
#pragma once

#include "base/base.h"

enum { DNS_NAME_SIZE = 256, DNS_PORT = 53 };

/* Turns a query into its answer, in place, and returns that length; 0 if it is no query. `name`
 * gets what was asked for if that was an address, and is empty otherwise. */
size_t dns_refuse(uint8_t *packet, size_t length, char name[DNS_NAME_SIZE]);

/* Tells the host what runs in the sandbox. */
#pragma once

#include "protocol/channel.h"

/* The handler of MESSAGE_CENSUS, with the channel as its context. */
channel_handler census_answer;

/* The key process itself; see key_process.h. */
#pragma once

/* Serves until its owner closes the socket of orders, and then removes its folder. */
_Noreturn void key_server_run(char **operands);

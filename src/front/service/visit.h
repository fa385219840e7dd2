/* One connection, which carries one request. Private to this folder. */
#pragma once

#include "base/libmicrohttpd.h"
#include "base/listener.h"
#include "front/service/login.h"
#include "front/service/routes.h"

struct server {
    struct listener listener; /* first, so that it leads to the rest */
    const struct service *service;
    struct MHD_Daemon *daemon;
    struct logins logins;
    struct visit *visits; /* the newest first */
};

struct visit {
    struct visit *next;
    struct server *server;
    struct arena arena;
    int socket;
    struct watch watch; /* on the socket until its head is in; later on the worker's answer */
    struct timer timer;
    bool is_handed_over;
    struct http_request request;
    struct login login;
    struct MHD_Connection *connection;
    struct buffer body;
    uint64_t started_ms;
    pid_t worker;
    /* The answer. */
    unsigned status;
    const char *type;
    const char *cookie;
    struct buffer reply;
};

/* doorway.c: takes a connection as far as a sound head and a login, and then hands it over. */
void doorway_accept(struct listener *listener, int socket);
/* Answers without the library, which is then made to close. */
void doorway_refuse(struct visit *visit, unsigned status, const char *text);
void doorway_forget(struct visit *visit);

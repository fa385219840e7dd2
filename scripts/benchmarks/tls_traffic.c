/* Both ends of the benchmark of keys. A client goes through the proxy on PROXY, or directly with
 * 0, sends $API_KEY, and prints milliseconds.
 *
 *   serve PEM KEY                 prints its port; /N gets N bytes, if the request has KEY
 *   fetch PROXY PORT SIZE COUNT   on one kept connection, after a first request
 *   crowd PROXY PORT SIZE COUNT   on as many connections, which it holds until its input ends
 *   ticks PROXY PORT 0 COUNT      the median time that a streamed chunk takes to arrive */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { PIECE = 16 * 1024, MOST = 1000, TICK_US = 5000 };

static SSL_CTX *context;
static const char *key;

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static SSL *secure(int fd)
{
    SSL *tls = SSL_new(context);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    SSL_set_fd(tls, fd);
    return tls;
}

static int receive(SSL *tls, char text[PIECE + 1])
{
    int got = SSL_read(tls, text, PIECE);
    text[got > 0 ? got : 0] = '\0';
    return got;
}

static void send_text(SSL *tls, const char *text)
{
    SSL_write(tls, text, (int)strlen(text));
}

static void send_ticks(SSL *tls)
{
    char text[64];
    send_text(tls, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
    do {
        usleep(TICK_US);
        snprintf(text, sizeof text, "14\r\n@%019.4f\r\n", now_ms());
    } while (SSL_write(tls, text, (int)strlen(text)) > 0);
}

static void *answer(void *tls)
{
    char text[PIECE + 1];
    char body[PIECE];
    for (size_t i = 0; i < sizeof body; i++)
        body[i] = (char)(' ' + random() % 95);
    SSL_set_accept_state(tls);
    while (receive(tls, text) > 0 && strstr(text, key)) {
        long size = atol(text + strlen("GET /"));
        if (!size) {
            send_ticks(tls);
            break;
        }
        snprintf(text, sizeof text, "HTTP/1.1 200 OK\r\nContent-Length: %ld\r\n\r\n", size);
        send_text(tls, text);
        while (size > 0 && SSL_write(tls, body, size < PIECE ? (int)size : PIECE) > 0)
            size -= PIECE;
    }
    close(SSL_get_fd(tls));
    SSL_free(tls);
    return NULL;
}

static void serve(const char *pem)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (!SSL_CTX_use_certificate_chain_file(context, pem) ||
        !SSL_CTX_use_PrivateKey_file(context, pem, SSL_FILETYPE_PEM) || listener < 0 ||
        bind(listener, (struct sockaddr *)&address, size) < 0 || listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) < 0)
        err(1, "serve");
    dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
    pthread_t thread;
    for (int fd; (fd = accept(listener, NULL, NULL)) >= 0; pthread_detach(thread))
        if (pthread_create(&thread, NULL, answer, secure(fd)))
            break;
    err(1, "accept");
}

static SSL *open_to(int proxy, int port)
{
    struct sockaddr_in address = loopback(proxy ?: port);
    char reply[512];
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        err(1, "connect");
    if (proxy && (dprintf(fd, "CONNECT 127.0.0.1:%d HTTP/1.1\r\n\r\n", port) < 0 ||
                  read(fd, reply, sizeof reply) <= 0))
        err(1, "tunnel");
    SSL *tls = secure(fd);
    if (SSL_connect(tls) != 1)
        errx(1, "no TLS");
    return tls;
}

static void ask(SSL *tls, int port, long size)
{
    char text[512];
    snprintf(text, sizeof text, "GET /%ld HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nX-Api-Key: %s\r\n\r\n",
             size, port, getenv("API_KEY"));
    send_text(tls, text);
}

static void take_answer(SSL *tls, long size)
{
    char text[PIECE + 1];
    int got = receive(tls, text);
    const char *end = strstr(text, "\r\n\r\n");
    if (!end || !strstr(text, " 200 "))
        errx(1, "no answer: %s", text);
    for (size -= got - (end + 4 - text); size > 0; size -= got)
        if ((got = receive(tls, text)) <= 0)
            errx(1, "%ld bytes are missing", size);
}

static double fetch(SSL *tls, int port, long size, int count)
{
    double start = 0;
    for (int i = 0; i <= count; i++) {
        ask(tls, port, i ? size : 1);
        take_answer(tls, i ? size : 1);
        start = i ? start : now_ms();
    }
    return now_ms() - start;
}

static void crowd(int proxy, int port, long size, int count)
{
    SSL *all[MOST];
    double start = now_ms();
    for (int i = 0; i < count; i++)
        all[i] = open_to(proxy, port);
    for (int i = 0; i < count; i++)
        ask(all[i], port, size);
    for (int i = 0; i < count; i++)
        take_answer(all[i], size);
    dprintf(STDOUT_FILENO, "%f\n", now_ms() - start);
    getchar();
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double ticks(SSL *tls, int port, int count)
{
    double delays[MOST];
    char text[PIECE + 1];
    ask(tls, port, 0);
    for (int i = 0; i < count;) {
        if (receive(tls, text) <= 0)
            errx(1, "the stream has ended");
        if (strchr(text, '@'))
            delays[i++] = now_ms() - strtod(strchr(text, '@') + 1, NULL);
    }
    qsort(delays, (size_t)count, sizeof *delays, compare);
    return delays[count / 2];
}

int main(int count, char **words)
{
    signal(SIGPIPE, SIG_IGN);
    context = SSL_CTX_new(TLS_method());
    if (count == 4 && !strcmp(words[1], "serve")) {
        key = words[3];
        serve(words[2]);
    }
    int times = count == 6 ? atoi(words[5]) : 0;
    if (times < 1 || (times > MOST && strcmp(words[1], "fetch") != 0))
        errx(2, "see the top of tls_traffic.c");
    int proxy = atoi(words[2]);
    int port = atoi(words[3]);
    if (!strcmp(words[1], "crowd"))
        crowd(proxy, port, atol(words[4]), times);
    else if (!strcmp(words[1], "ticks"))
        printf("%f\n", ticks(open_to(proxy, port), port, times));
    else
        printf("%f\n", fetch(open_to(proxy, port), port, atol(words[4]), times));
    return 0;
}

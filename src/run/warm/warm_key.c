#include "run/warm/warm_key.h"

#include "policy/managed/managed.h"

#include <stdlib.h>
#include <sys/stat.h>

/* They choose the engine. */
static const char *const engine_variables[] = {
    "DOCKER_HOST",    "DOCKER_CONTEXT",  "DOCKER_CONFIG",
    "CONTAINER_HOST", "CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF",
};

/* Paths and ports mean something else in another namespace. */
static const char *const namespaces[] = {"/proc/self/ns/mnt", "/proc/self/ns/net",
                                         "/proc/self/ns/pid"};

static bool is_from_a_file(const char *origin)
{
    return !origin || *origin == '/';
}

static void add_asked(struct sha256 *hash, const struct setting_list *list)
{
    EACH (item, list)
        if (!is_from_a_file(item->origin))
            sha256_add_field(hash, item->value);
    sha256_add_field(hash, NULL);
}

static void add_choice(struct sha256 *hash, const char *origin, int choice)
{
    int asked = is_from_a_file(origin) ? -1 : choice;
    sha256_add(hash, &asked, sizeof asked);
}

const char *warm_key_slot(struct arena *arena, const struct settings *settings)
{
    const struct network_settings *network = &settings->network;
    const struct setting_list *lists[] = {
        &settings->allow_paths,    &settings->read_paths,   &settings->deny_paths,
        &settings->unhide_paths,   &network->allow_domains, &network->deny_domains,
        &settings->written_limits, &network->keys,          &network->requests};
    struct sha256 hash;
    sha256_start(&hash);
    sha256_add_field(&hash, settings->workspace.files);
    sha256_add_field(&hash,
                     is_from_a_file(settings->backend.origin) ? NULL : settings->backend.value);
    sha256_add_field(&hash, is_from_a_file(settings->image.origin) ? NULL : settings->image.value);
    add_asked(&hash, &settings->devices);
    add_choice(&hash, settings->gpus.origin, true);
    add_choice(&hash, settings->vcs_origin, (int)settings->vcs);
    /* Where domains chose the mode they tell the slot, and `allow --save` must not move it. */
    bool follows_domains =
        network->mode == NETWORK_PROXIED && !text_equal(network->origin, "--network");
    add_choice(&hash, follows_domains ? NULL : network->origin,
               network->asks ? NETWORK_ASK : (int)network->mode);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        add_asked(&hash, lists[i]);
    struct sha256_hex hex = sha256_finish_hex(&hash);
    return arena_copy_bytes(arena, hex.text, 16);
}

static void add_file(struct sha256 *hash, const char *path, bool with_content)
{
    struct stat status = {0};
    stat(path, &status);
    sha256_add(hash, &status.st_ino, sizeof status.st_ino);
    if (with_content)
        sha256_add(hash, &status.st_mtim, sizeof status.st_mtim);
}

struct sha256_hex warm_key(const struct plan *plan)
{
    const struct settings *settings = plan->settings;
    struct sha256_hex fingerprint = plan_fingerprint(plan);
    struct sha256 hash;
    sha256_start(&hash);
    sha256_add_field(&hash, fingerprint.text);
    /* Its background jobs may hold what is no longer allowed, though the plans are alike. */
    sha256_add_field(&hash, managed_digest(&settings->managed).text);
    sha256_add(&hash, &settings->idle_timeout_ms, sizeof settings->idle_timeout_ms);
    add_file(&hash, "/proc/self/exe", true); /* an upgrade may speak another protocol */
    for (size_t i = 0; i < COUNT_OF(namespaces); i++)
        add_file(&hash, namespaces[i], false);
    const struct kubernetes_settings *cluster = &settings->kubernetes;
    const char *places[] = {cluster->context, cluster->namespace, cluster->runtime_class,
                            getenv("KUBECONFIG")};
    for (size_t i = 0; plan->target.is_remote && i < COUNT_OF(places); i++)
        sha256_add_field(&hash, places[i]);
    EACH (label, &cluster->node_selector)
        sha256_add_field(&hash, label->value);
    for (size_t i = 0; plan->target.image && i < COUNT_OF(engine_variables); i++)
        sha256_add_field(&hash, getenv(engine_variables[i]));
    return sha256_finish_hex(&hash);
}

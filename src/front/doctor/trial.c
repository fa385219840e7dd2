#include "front/doctor/trial.h"

#include "front/doctor/proofs.h"
#include "guest/init/self_test.h"
#include "run/remote/travel.h"
#include "run/sandbox/command.h"
#include "run/sandbox/sandbox.h"
#include "runtimes/image/fallback.h"
#include "runtimes/image/image.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>

#define PROGRAM_INSIDE PLAN_OWN_FOLDER "/doctor"

enum { COMMAND_MS = 30 * 1000 };

struct trial {
    struct arena *arena;
    const struct runtime *runtime;
    struct settings *settings;
    struct probe probe;
    struct plan plan;
    struct sandbox sandbox;
    struct watch output;
    struct buffer printed;
    struct outcome outcome;
    bool has_ended;
    bool has_fallen_back;
    const char *note; /* on the image */
};

struct json *trial_report(struct arena *arena, const char *name, bool usable, const char *detail)
{
    struct json *report = json_new(arena, JSON_OBJECT);
    json_put_text(arena, report, "name", name);
    json_put_bool(arena, report, "usable", usable);
    json_put_text(arena, report, "detail", arena_copy(arena, detail));
    json_put_array(arena, report, "proofs");
    return report;
}

/* The image that a run would get if it is there, else the host's; nothing is pulled or built. */
static const char *find_image(struct trial *trial, struct image_store *store, struct error *error)
{
    const struct settings *settings = trial->settings;
    const char *wanted = image_reference(trial->arena, settings);
    const struct json *found = NULL;
    bool is_host = text_equal(wanted, SETTINGS_HOST_IMAGE);
    if (!is_host && !store->inspect(store, trial->arena, wanted, &found, error))
        return NULL;
    if (found || is_host) {
        trial->note = arena_format(trial->arena, "; with the image %s", wanted);
        return wanted;
    }
    if (settings->image.value && settings->image_must_be_local) {
        error_set(error,
                  "the image %s is not on this machine, and an untrusted project cannot have it "
                  "pulled; run `qodersbx trust`",
                  wanted);
        return NULL;
    }
    bool falls_back = fallback_applies(settings) &&
                      (trial->has_fallen_back || fallback_foresee(store, trial->arena));
    trial->note = falls_back ? "; with the image host, since the default cannot be had"
                             : arena_format(trial->arena, "; the image %s is not here yet", wanted);
    return SETTINGS_HOST_IMAGE;
}

static bool choose_image(struct trial *trial, struct error *error)
{
    struct settings *settings = trial->settings;
    if (!trial->runtime->open_store)
        return true;
    struct image_store *store =
        trial->runtime->open_store(trial->arena, settings, &trial->probe, error);
    if (!store)
        return false;
    bool is_remote = runtime_target(trial->arena, trial->runtime, settings).is_remote;
    const char *image =
        is_remote ? image_reference(trial->arena, settings) : find_image(trial, store, error);
    if (store->close)
        store->close(store);
    settings->image = (struct setting){image, "doctor"};
    settings->image_must_be_local = true;
    settings->recipe = NULL;
    return image;
}

/* Two backends may share an engine, and should not both make the image. Returns a lock, or -1. */
static int await_engine(const struct trial *trial, const struct fixture_folders *folders)
{
    const char *engine = trial->runtime->engine;
    if (!engine || trial->plan.target.root != ROOT_HOST)
        return -1;
    int lock = open(arena_format(trial->arena, "%s/%s.lock", folders->own, engine),
                    O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    return lock;
}

static bool make_plan(struct trial *trial, struct error *error)
{
    struct arena *arena = trial->arena;
    struct plan_target target = runtime_target(arena, trial->runtime, trial->settings);
    const char *program = runtime_init_path(arena, error);
    if (!program || !plan_build(arena, trial->settings, &target, &trial->plan, error))
        return false;
    if (!target.is_remote)
        PUSH(arena, &trial->plan.mounts,
             (struct mount){.kind = MOUNT_BIND,
                            .access = ACCESS_READ_ONLY,
                            .path = PROGRAM_INSIDE,
                            .source = program,
                            .reason = "the program that doctor runs"});
    return true;
}

static void on_output(void *context, UNUSED unsigned events)
{
    struct trial *trial = context;
    ssize_t got = read(trial->output.fd, buffer_reserve(&trial->printed, PIPE_BUF), PIPE_BUF);
    buffer_commit(&trial->printed, got > 0 ? (size_t)got : 0);
    if (got > 0 && trial->printed.length < PIPE_BUF)
        return;
    loop_watch(trial->sandbox.peer.loop, &trial->output, 0);
    fd_close(&trial->output.fd);
}

static bool on_exit_message(void *context, struct message *message)
{
    struct trial *trial = context;
    trial->has_ended = true;
    return spawn_read_outcome(&message->payload, &trial->outcome);
}

static bool send_command(struct trial *trial, const struct strings *arguments, struct error *error)
{
    struct peer *peer = &trial->sandbox.peer;
    trial->output = (struct watch){.fd = -1, .ready = on_output, .context = trial};
    channel_on(peer->channel, MESSAGE_EXIT, on_exit_message, trial);

    struct spawn spawn = command_describe(trial->arena, &trial->plan, peer);
    strings_add(trial->arena, &spawn.words,
                trial->plan.target.is_remote ? PLAN_FAR_INIT : PROGRAM_INSIDE);
    strings_add(trial->arena, &spawn.words, SELF_TEST_OPTION);
    strings_add_all(trial->arena, &spawn.words, arguments);
    spawn.timeout_ms = COMMAND_MS;
    return command_start_watched(peer, &spawn, &trial->output, error);
}

static bool await_command(struct trial *trial, size_t marks, struct error *error)
{
    struct peer *peer = &trial->sandbox.peer;
    while (!trial->has_ended && !peer->lost)
        loop_turn(peer->loop);
    while (trial->output.fd >= 0 && trial->printed.length < marks && !peer->is_silent &&
           trial->has_ended)
        loop_turn(peer->loop);
    loop_watch(peer->loop, &trial->output, 0);
    fd_close(&trial->output.fd);
    if (!trial->has_ended)
        return error_set(error, "%s", peer->fault.text);
    return !trial->outcome.status ||
           error_set(error, "a sandbox started, but its command ended with status %u: %s",
                     trial->outcome.status, text_trim(trial->arena, buffer_text(&trial->printed)));
}

/* A step that changed a copy on another machine was stopped unless that reaches the fixture. */
static bool check_return(struct trial *trial, struct error *error)
{
    event_mute(true);
    bool is_back = travel_fetch(&trial->sandbox.peer, &trial->plan, true, error);
    event_mute(false);
    return is_back;
}

static bool run_inside(struct trial *trial, const struct proofs *proofs, struct error *error)
{
    struct loop *loop = loop_new();
    bool ran = sandbox_start(trial->arena, loop, trial->runtime, &trial->probe, &trial->plan,
                             &trial->sandbox, error);
    if (ran) {
        ran = (!trial->plan.target.is_remote ||
               travel_send(&trial->sandbox.peer, &trial->plan, error)) &&
              send_command(trial, &proofs->arguments, error) &&
              await_command(trial, proofs->steps.count, error);
        if (ran && trial->plan.target.is_remote && proofs->steps.count)
            ran = check_return(trial, error);
        sandbox_stop(&trial->sandbox);
    }
    loop_free(loop);
    return ran;
}

/* A run's errors send the user to doctor, which is no advice here. */
static const char *without_doctor_hint(char *text)
{
    static const char hint[] = "; `qodersbx doctor` checks the backend";
    if (text_ends_with(text, hint))
        text[strlen(text) - strlen(hint)] = '\0';
    return text;
}

struct json *trial_run(struct arena *arena, const struct runtime *runtime,
                       struct settings *settings, const struct fixture_folders *folders)
{
    struct trial trial = {.arena = arena, .runtime = runtime, .settings = settings, .note = ""};
    struct fixture fixture;
    struct proofs proofs = {0};
    struct error error;
    /* The fixture brings a state folder of its own, which lacks the note. */
    trial.has_fallen_back = runtime->engine && fallback_is_noted(arena, runtime->engine);
    bool usable = fixture_set(arena, folders, runtime->name, &fixture, &error) &&
                  runtime_admit(arena, runtime, settings, &trial.probe, &error) &&
                  choose_image(&trial, &error);
    if (usable) {
        fixture_adopt(arena, &fixture, settings);
        usable = make_plan(&trial, &error);
    }
    if (usable && folders->temporary)
        proofs = proofs_prepare(arena, &fixture, &trial.plan);
    AUTO_CLOSE int lock = await_engine(&trial, folders);
    usable = usable && run_inside(&trial, &proofs, &error);
    const char *found = trial.probe.detail ? trial.probe.detail : "it works";
    struct json *report = trial_report(arena, runtime->name, usable,
                                       usable ? arena_format(arena, "%s%s", found, trial.note)
                                              : without_doctor_hint(error.text));
    if (usable)
        json_put(report, "proofs", proofs_judge(arena, &proofs, buffer_text(&trial.printed)));
    buffer_free(&trial.printed);
    return report;
}

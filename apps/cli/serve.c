// tokenloom serve: answers OpenAI's protocol over HTTP until it is told to stop.
#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "console.h"
#include "loading.h"
#include "server.h"

#define KEY_VARIABLE "TOKENLOOM_API_KEY"

// Each connection takes a socket and, while it generates, one more descriptor.
enum { DESCRIPTORS_EACH = 2, SPARE_DESCRIPTORS = 128 };

enum { TRIM_SECONDS = 5 };

static sem_t stop_signals;

static void on_signal(int number) {
    (void)number;
    const int saved = errno;
    sem_post(&stop_signals);
    errno = saved;
}

static void catch_signals(void) {
    sem_init(&stop_signals, 0, 0);
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

// Each thread's heap would otherwise stay as large as the largest request that it has seen. A fixed
// threshold keeps glibc from raising its own, and with it the room that it leaves at a heap's end.
static void wait_for_signal(void) {
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    while (sem_timedwait(&stop_signals, &(struct timespec){time(NULL) + TRIM_SECONDS, 0}) != 0) {
        malloc_trim(0);
    }
}

// Whether every open request was answered before the time was up or another signal came.
static bool wait_for_requests(server *running, double seconds) {
    const double deadline = seconds_now() + seconds;
    while (server_drain(running) > 0) {
        if (seconds_now() > deadline || sem_trywait(&stop_signals) == 0) {
            return false;
        }
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    return true;
}

static int serve_until_signal(const server_settings *settings, int drain_seconds) {
    server *running = NULL;
    tl_error error;
    catch_signals();
    if (!server_start(&running, settings, &error)) {
        return FAILURE("%s", error.message);
    }
    if (!server_is_on_loopback(running) && !settings->api_key) {
        note("anyone who can reach this address can use the model; see --api-key");
    }
    note("serving %s at %s", settings->with.name, server_url(running));
    wait_for_signal();
    const size_t open = server_drain(running);
    if (open > 0) {
        note("stopping after %zu open request%s; signal again to cut that short", open,
             open == 1 ? "" : "s");
    }
    if (!wait_for_requests(running, drain_seconds)) {
        server_cut_off(running);
        wait_for_requests(running, 2);  // for the clients to be told
    }
    server_stop(running);
    return EXIT_DONE;
}

static void log_line(const char *line) {
    note("%s", line);
}

// An empty key is more likely an unset variable than a wish to let everyone in.
static int read_key(server_settings *out, const arguments *given) {
    const char *flagged = flag_text(given, "api-key");
    out->api_key = flagged ? flagged : getenv(KEY_VARIABLE);
    bool usable = !out->api_key || *out->api_key;
    for (const char *letter = out->api_key; letter && *letter; letter++) {
        usable &= *letter > ' ' && *letter < 0x7F;
    }
    return usable ? EXIT_DONE
                  : USAGE_ERROR("%s: expected a key of ASCII characters, without spaces",
                                flagged ? "--api-key" : KEY_VARIABLE);
}

static int reserve_descriptors(int connections) {
    const rlim_t needed = (rlim_t)connections * DESCRIPTORS_EACH + SPARE_DESCRIPTORS;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_cur > needed ? limit.rlim_cur : needed;
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0) {
        return FAILURE(
            "%d connections need %ju open files, but the system allows %ju; lower "
            "--max-connections",
            connections, (uintmax_t)needed, (uintmax_t)limit.rlim_max);
    }
    return EXIT_DONE;
}

// A path is shown without its folders, which are none of a client's business.
static char *name_of(const arguments *given) {
    if (flag_text(given, "model-name")) {
        return strdup(flag_text(given, "model-name"));
    }
    char *path = realpath(given->operands[0], NULL);
    char *name = strdup(given->operands[0]);
    if (path && name) {
        size_t size = strlen(name);
        while (size > 1 && name[size - 1] == '/') {
            name[--size] = '\0';
        }
        char *last = strdup(basename(*basename(name) == '.' ? path : name));
        free(name);
        name = last;
    }
    free(path);
    return name;
}

static int read_settings(server_settings *out, int *drain_seconds, const arguments *given) {
    *out = (server_settings){
        .host = flag_text(given, "host") ? flag_text(given, "host") : "127.0.0.1",
        .port = 8080,
        .origins = flag_text(given, "cors"),
        .hosts = flag_text(given, "allow-host"),
        .parallel = 16,
        .queue = 128,
        .connections = 256,
        .timeout_seconds = 60,
        .log = flag_text(given, "quiet") ? NULL : log_line,
    };
    if (flag_integer(given, "port", 0, 65535, &out->port) ||
        flag_integer(given, "parallel", 1, 4096, &out->parallel) ||
        flag_integer(given, "queue", 0, 65536, &out->queue) ||
        flag_integer(given, "max-connections", 1, 65536, &out->connections) ||
        flag_integer(given, "timeout", 1, 86400, &out->timeout_seconds) ||
        flag_integer(given, "drain-timeout", 0, 86400, drain_seconds) || read_key(out, given)) {
        return EXIT_USAGE;
    }
    return reserve_descriptors(out->connections);
}

// Only whoever starts the server can let an answer outgrow the context.
static int bound_answers(service *with, const arguments *given) {
    tl_sequence *empty = NULL;
    tl_error error;
    if (tl_sequence_new(&empty, with->engine, NULL, &error) != TL_OK) {
        return FAILURE("%s", error.message);
    }
    const int64_t context = (int64_t)tl_sequence_context(empty);
    tl_sequence_free(empty);
    int max_tokens = 0;
    const int status = flag_integer(given, "max-tokens", 0, INT_MAX, &max_tokens);
    with->longest_answer = max_tokens > context ? max_tokens : context;
    return status;
}

static int serve(const arguments *given) {
    server_settings settings;
    int drain_seconds = 60;
    int status = read_settings(&settings, &drain_seconds, given);
    if (status != EXIT_DONE) {
        return status;
    }
    char *name = name_of(given);
    json_t *as_json = json_string(name);
    loaded session = {0};
    status = as_json ? load(&session, given)
                     : USAGE_ERROR("the model's name is not UTF-8; give one with --model-name");
    if (status == EXIT_DONE) {
        settings.with = (service){session.model, session.engine, name, given->options, 0};
        status = service_adapter(&settings.with, name)
                     ? USAGE_ERROR("--lora: %s is the name of the model itself", name)
                     : bound_answers(&settings.with, given);
    }
    if (status == EXIT_DONE) {
        status = serve_until_signal(&settings, drain_seconds);
    }
    unload(&session);
    json_decref(as_json);
    free(name);
    return status;
}

static const flag FLAGS[] = {
    {"host", "HOST", "The address to listen on. Default: 127.0.0.1."},
    {"port", "N", "The port; 0 takes a free one. Default: 8080."},
    {"api-key", "KEY", "The key that clients must send. Default: " KEY_VARIABLE ", else none."},
    {"model-name", "NAME", "What answers call the model. Default: its hub name or file name."},
    {"parallel", "N", "Sequences that are generated together. Default: 16."},
    {"queue", "N", "Requests that may wait beyond those; more get a 429. Default: 128."},
    {"max-connections", "N", "Open connections; more get a 429. Default: 256."},
    {"timeout", "SECONDS", "Drop a client that neither sends nor reads for so long. Default: 60."},
    {"drain-timeout", "SECONDS", "How long open requests may go on after SIGTERM. Default: 60."},
    {"cors", "ORIGINS", "Let pages from these origins call, with commas between them; or *."},
    {"allow-host", "NAMES", "More names by which a server on loopback may be called."},
    {"quiet", NULL, "Log no line for each request."},
    {0},
};

const command SERVE_COMMAND = {
    .name = "serve",
    .operands = "MODEL",
    .most_operands = 1,
    .summary = "Answer OpenAI's protocol over HTTP",
    .description =
        "Answers chat completions, completions and responses for any OpenAI client. Request "
        "options given here are defaults, which a request may override. SIGTERM or Ctrl-C lets "
        "open requests finish.",
    .example = "tokenloom serve HuggingFaceTB/SmolLM2-135M-Instruct --port 8080",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB | TL_SCOPE_MODEL | TL_SCOPE_ENGINE | TL_SCOPE_REQUEST,
    .run = serve,
};

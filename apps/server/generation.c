// The routes that generate. All but the steps themselves happens on the connection's thread.
#include <stdlib.h>
#include <string.h>

#include "visit.h"

enum { BLOCK_SIZE = 16384 };

// A client that waits for tokens is not idle.
static job_state wait_for(visit *self, piece_list *pieces) {
    struct MHD_Connection *connection = self->connection;
    const int socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    const job_state state = job_wait(self->progress, socket, pieces);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                              (unsigned)self->owner->settings.timeout_seconds);
    if (state == JOB_CUT_OFF) {
        refusal_set(&self->why, 503, "shutting_down", NULL, "the server is shutting down");
    }
    return state;
}

// False if the client has left.
static bool make_events(visit *self) {
    piece_list pieces = {0};
    const job_state state = wait_for(self, &pieces);
    self->events.size = 0;
    self->events_sent = 0;
    exchange_stream_pieces(self->work, &pieces, &self->events);
    if (state == JOB_FINISHED || state == JOB_CUT_OFF) {
        exchange_stream_end(self->work, &self->why, &self->events);
        self->status = self->why.status ? self->why.status : self->status;
        self->ended = true;
    }
    return state != JOB_ABANDONED;
}

static ssize_t read_events(void *context, uint64_t position, char *out, size_t room) {
    (void)position;
    visit *self = context;
    while (self->events_sent == self->events.size && !self->events.failed) {
        if (self->ended) {
            return MHD_CONTENT_READER_END_OF_STREAM;
        }
        if (!make_events(self)) {
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
    }
    if (self->events.failed) {
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    const size_t left = self->events.size - self->events_sent;
    const size_t size = left < room ? left : room;
    memcpy(out, self->events.data + self->events_sent, size);
    self->events_sent += size;
    return (ssize_t)size;
}

static enum MHD_Result answer_whole(visit *self) {
    job_state state = JOB_LIVE;
    while (state == JOB_LIVE) {
        state = wait_for(self, &(piece_list){0});
    }
    if (state == JOB_ABANDONED) {
        return MHD_NO;
    }
    json_t *answer = state == JOB_FINISHED ? exchange_answer(self->work, &self->why) : NULL;
    return answer ? reply_json(self, 200, answer) : reply_refusal(self);
}

enum MHD_Result answer_generation(visit *self, const char *path) {
    const bool opened = job_new(&self->progress, self->owner->engine_thread, &self->why) &&
                        exchange_open(&self->work, &self->owner->settings.with, dialect_find(path),
                                      self->received.data, self->received.size, &self->why);
    free(self->received.data);
    self->received = (text_buffer){0};
    if (!opened) {
        job_free(self->progress);
        self->progress = NULL;
        return reply_refusal(self);
    }
    job_submit(self->progress, self->work);
    if (!exchange_streams(self->work)) {
        return answer_whole(self);
    }
    exchange_stream_start(self->work, &self->events);
    return reply(
        self, 200, "text/event-stream; charset=utf-8",
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_SIZE, read_events, self, NULL));
}

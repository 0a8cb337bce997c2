// Builds submissions, and moves bytes between the host and the GPU.
#include "gpu/stream.h"

#include <string.h>

#include "base/buffer.h"
#include "gpu/shaders/interface.h"

enum {
    LEAST_BYTES = 4 << 20,   // of each buffer
    ROOMY_BYTES = 32 << 20,  // past this, a buffer grows only if one operation needs it to
    MOST_DISPATCHES = 1 << 14,
    COPY_WORDS = 4 * GPU_THREADS,  // of a workgroup
    COPY_BYTES = LEAST_BYTES,      // of a dispatch
};

tl_status stream_open(stream *out, const char *name, tl_error *error) {
    *out = (stream){0};
    TRY(gpu_open(&out->gpu, name, error));
    return queue_start(&out->queue, &out->gpu, error);
}

void stream_close(stream *self) {
    gpu_buffer *const buffers[] = {&self->outbox, &self->mirror, &self->inbox, &self->scratch};
    queue_free(&self->queue, &self->gpu);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        gpu_buffer_free(buffers[i], &self->gpu);
    }
    pipelines_free(&self->pipelines, &self->gpu);
    gpu_close(&self->gpu);
    free(self->dispatches);
    free(self->deliveries);
}

static bool is_sound(const stream *self) {
    return self->failure.status == TL_OK;
}

static void submit(stream *self) {
    const submission work = {self->outbox.handle,    self->mirror.handle, self->sent,
                             self->pipelines.layout, self->dispatches,    self->count};
    if (is_sound(self) && self->count > 0) {
        queue_run(&self->queue, &self->gpu, &work, &self->failure);
    }
    for (size_t i = 0; is_sound(self) && i < self->delivery_count; i++) {
        memcpy(self->deliveries[i].to, self->deliveries[i].from, self->deliveries[i].size);
    }
    self->count = 0;
    self->sent = 0;
    self->fetched = 0;
    self->delivery_count = 0;
}

tl_status stream_finish(stream *self, tl_error *error) {
    submit(self);
    return is_sound(self) ? TL_OK : FAIL(error, self->failure.status, "%s", self->failure.message);
}

// It doubles, so that later passes fit one submission.
static void grow(stream *self, gpu_buffer *full, buffer_use use, size_t used, size_t needed) {
    const size_t roomy = MIN(MAX(2 * (used + needed), LEAST_BYTES), ROOMY_BYTES);
    const size_t size = MAX(needed, MIN(roomy, self->gpu.card.largest_buffer));
    if (is_sound(self) && used + needed > full->size && size > full->size) {
        queue_forget(&self->queue);
        gpu_buffer_free(full, &self->gpu);
        if (gpu_buffer_new(full, &self->gpu, use, size, &self->failure) != TL_OK) {
            error_prefix(&self->failure, "the working memory, which grows with batch_size");
        }
    }
}

bool stream_prepare(stream *self, stream_needs needs) {
    const size_t sent = self->sent;
    const size_t fetched = self->fetched;
    const bool fits = sent + needs.sent <= self->outbox.size &&
                      fetched + needs.fetched <= self->inbox.size &&
                      needs.scratch <= self->scratch.size;
    if (!fits || self->count >= MOST_DISPATCHES) {
        submit(self);
        grow(self, &self->outbox, BUFFER_HOST_WRITES, sent, needs.sent);
        grow(self, &self->mirror, BUFFER_ON_DEVICE, sent, needs.sent);
        grow(self, &self->inbox, BUFFER_HOST_READS, fetched, needs.fetched);
        grow(self, &self->scratch, BUFFER_ON_DEVICE, 0, needs.scratch);
    }
    return is_sound(self);
}

void *stream_send(stream *self, size_t size, uint64_t *address) {
    uint8_t *room = self->outbox.mapped + self->sent;
    *address = self->mirror.address + self->sent;
    self->sent += stream_size(size);
    return room;
}

uint64_t stream_send_copy(stream *self, const void *from, size_t size) {
    uint64_t address = 0;
    memcpy(stream_send(self, size, &address), from, size);
    return address;
}

uint64_t stream_fetch(stream *self, size_t size) {
    const uint64_t address = self->inbox.address + self->fetched;
    self->fetched += stream_size(size);
    return address;
}

void stream_deliver(stream *self, void *to, uint64_t from, size_t size) {
    if (!RESERVE(self->deliveries, self->delivery_capacity, self->delivery_count + 1)) {
        (void)FAIL_MEMORY(&self->failure);
        return;
    }
    self->deliveries[self->delivery_count++] =
        (delivery){to, self->inbox.mapped + (from - self->inbox.address), size};
}

static tl_status add_dispatch(stream *self, const program *what, const void *arguments, size_t size,
                              grid groups, tl_error *error) {
    const uint32_t *most = self->gpu.card.properties.limits.maxComputeWorkGroupCount;
    if (groups.x > most[0] || groups.y > most[1] || groups.z > most[2]) {
        return FAIL(error, TL_ERR_LIMIT, "the context is longer than the GPU can attend to");
    }
    if (!RESERVE(self->dispatches, self->capacity, self->count + 1)) {
        return FAIL_MEMORY(error);
    }
    dispatch *added = &self->dispatches[self->count];
    *added = (dispatch){.groups = {groups.x, groups.y, groups.z}, .joins = groups.joins};
    memcpy(added->arguments, arguments, size);
    TRY(pipelines_find(&added->pipeline, &self->pipelines, &self->gpu, what, error));
    self->count++;
    return TL_OK;
}

void stream_dispatch(stream *self, const program *what, const void *arguments, size_t size,
                     grid groups) {
    if (is_sound(self) && groups.x * groups.y * groups.z > 0) {
        add_dispatch(self, what, arguments, size, groups, &self->failure);
    }
}

void stream_copy(stream *self, uint64_t to, uint64_t from, size_t size) {
    for (size_t done = 0; done < size; done += COPY_BYTES) {
        const size_t words = MIN(size - done, COPY_BYTES) / 4;
        const struct copy_arguments job = {to + done, from + done, .words = (int)words};
        STREAM_DISPATCH(self, &(program){.shader = SHADER_COPY}, job, DIVIDE_UP(words, COPY_WORDS),
                        1, 1, .joins = done > 0);
    }
}

void stream_write(stream *self, uint64_t to, const void *from, size_t size) {
    for (size_t done = 0; done < size; done += COPY_BYTES) {
        const size_t part = MIN(size - done, COPY_BYTES);
        if (stream_prepare(self, (stream_needs){.sent = stream_size(part)})) {
            const uint64_t sent = stream_send_copy(self, (const uint8_t *)from + done, part);
            stream_copy(self, to + done, sent, part);
        }
    }
}

void stream_read(stream *self, void *to, uint64_t from, size_t size) {
    if (stream_prepare(self, (stream_needs){.fetched = stream_size(size)})) {
        const uint64_t room = stream_fetch(self, size);
        stream_copy(self, room, from, size);
        stream_deliver(self, to, room, size);
    }
}

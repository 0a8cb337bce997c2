// The server's requests, without a socket. The input is a byte that picks the route, and a body.
// The requests run for a few steps and are then cancelled, as when a client leaves.
#include <stdlib.h>

#include "fuzz/target.h"
#include "openai/exchange.h"

enum { MOST_STEPS = 12, MOST_SEQUENCES = 8 };

static const char *const ROUTES[] = {"/v1/chat/completions", "/v1/completions", "/v1/responses"};

// A template that shows the forms of tool calls and of thinking.
static const char TEMPLATE[] =
    "{% for t in tools or [] %}{{ t.function.name }}{% endfor %}{% for m in messages %}"
    "{{ m.role[0] }}:{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>"
    "{% endif %}{{ m.content or '' }}{% for c in m.tool_calls or [] %}<tool_call>{\"name\": "
    "\"{{ c.function.name }}\", \"arguments\": {{ c.function.arguments | tojson }}}</tool_call>"
    "{% endfor %}{{ eos_token }}{% endfor %}{% if add_generation_prompt %}a:{% endif %}";

static const tl_model *model(void) {
    static tl_model *loaded;
    if (!loaded) {
        static const char *const FILES[] = {"config.json", "model.safetensors", "tokenizer.json",
                                            "tokenizer_config.json"};
        for (size_t i = 0; i < COUNT_OF(FILES); i++) {
            buffer file = {0};
            append_file(&file, FIXTURES "/models/mistral/%s", FILES[i]);
            put_file(FILES[i], (bytes){file.data, file.size}, 0);
            buffer_free(&file);
        }
        put_file("chat_template.jinja", text_bytes(TEMPLATE), 0);
        tl_error error;
        MUST(tl_model_load(&loaded, scratch_folder(), NULL, &error));
        for (size_t i = 0; i < COUNT_OF(FILES); i++) {
            put_file(FILES[i], text_bytes(""), 0);
        }
        put_file("chat_template.jinja", text_bytes(""), 0);
    }
    return loaded;
}

// One engine for all inputs, as in a server.
static const service *shared_service(void) {
    static service with = {.name = "tiny"};
    if (!with.engine) {
        tl_options *options = options_of(
            "{\"batch_size\": 64, \"kv_memory\": 2, "
            "\"lora\": \"tuned=" FIXTURES "/adapters/mistral\"}");
        tl_error error;
        with.model = model();
        MUST(tl_engine_new(&with.engine, with.model, options, &error));
        tl_options_free(options);
    }
    return &with;
}

// Nothing that a client sends is the server's fault.
static void check_refusal(const refusal *why) {
    if (why->status < 400 || why->status >= 500) {
        broken("a bad request is the client's error:", why->message, __FILE__, __LINE__);
    }
    json_t *json = refusal_json(why);
    REQUIRE(json);
    json_decref(json);
}

// False if some requests had to be cancelled.
static bool generate(exchange *call, text_buffer *events) {
    const size_t count = exchange_request_count(call);
    for (size_t i = 0; i < count; i++) {
        tl_request_submit(exchange_request(call, i));
    }
    size_t live = count;
    for (int step = 0; step < MOST_STEPS && live > 0 && live <= MOST_SEQUENCES; step++) {
        live = tl_engine_step(shared_service()->engine);
        for (size_t i = 0; i < count && exchange_streams(call); i++) {
            piece_list pieces = {0};
            exchange_read(call, i, &pieces);
            exchange_stream_pieces(call, &pieces, events);
        }
    }
    for (size_t i = 0; i < count; i++) {
        tl_request_cancel(exchange_request(call, i));
    }
    return live == 0;
}

static void answer(exchange *call) {
    text_buffer out = {0};
    refusal why = {0};
    if (exchange_streams(call)) {
        exchange_stream_start(call, &out);
        generate(call, &out);
        exchange_stream_end(call, &why, &out);
    } else if (generate(call, &out)) {
        json_t *whole = exchange_answer(call, &why);
        REQUIRE(whole || why.status);
        text_add_json(&out, whole ? whole : refusal_json(&why));
    }
    if (why.status) {
        check_refusal(&why);
    }
    REQUIRE(!out.failed && is_utf8((bytes){out.data, out.size}));
    free(out.data);
}

static bool run(bytes input) {
    if (input.size == 0) {
        return false;
    }
    const dialect *kind = dialect_find(ROUTES[(uint8_t)input.data[0] % COUNT_OF(ROUTES)]);
    exchange *call = NULL;
    refusal why = {0};
    if (!exchange_open(&call, shared_service(), kind, input.data + 1, input.size - 1, &why)) {
        check_refusal(&why);
        return false;
    }
    answer(call);
    exchange_free(call);
    return true;
}

static void seeds(seed_sink *sink) {
    emit_lines("request.txt", sink);
}

const fuzz_target REQUEST_TARGET = {"request", run, seeds};

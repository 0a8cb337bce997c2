// Streams a continuation: generate MODEL PROMPT
#include <stdio.h>
#include <string.h>
#include <tokenloom/tokenloom.h>

int main(int argc, char **argv) {
    const char *settings = "{\"max_tokens\": 32, \"temperature\": 0.7, \"seed\": 7}";
    tl_error error = {TL_ERR_ARGUMENT, "usage: generate MODEL PROMPT"};
    tl_options *options = NULL;
    tl_model *model = NULL;
    tl_engine *engine = NULL;
    tl_request *request = NULL;
    // TL_OK is 0, so the first failure skips the rest.
    bool failed = argc != 3 || tl_options_new(&options, &error) ||
                  tl_options_set_json(options, settings, strlen(settings), &error) ||
                  tl_model_load(&model, argv[1], options, &error) ||
                  tl_engine_new(&engine, model, options, &error) ||
                  tl_request_from_text(&request, engine, argv[2], strlen(argv[2]), options, &error);
    while (!failed && tl_request_finish_reason(request) == TL_FINISH_NONE) {
        tl_engine_step(engine);
        fputs(tl_request_read(request, NULL), stdout);
        fflush(stdout);
        failed = tl_request_status(request, &error);
    }
    fprintf(failed ? stderr : stdout, "%s\n", failed ? error.message : "");
    tl_request_free(request);
    tl_engine_free(engine);
    tl_model_free(model);
    tl_options_free(options);
    return failed;
}

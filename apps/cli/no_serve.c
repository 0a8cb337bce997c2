// Takes the place of serve.c in a build without the server.
#include "command.h"

const command SERVE_COMMAND = {
    .name = "serve",
    .summary = "Left out of this build",
    .left_out = "the server (TOKENLOOM_SERVER)",
};

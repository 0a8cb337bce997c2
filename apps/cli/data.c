// tokenloom data: the table of its subcommands.
#include "data_stream.h"

static const command *const SUBCOMMANDS[] = {
    &DATA_MLM_COMMAND, &DATA_SPAN_COMMAND, &DATA_UL2_COMMAND,
    &DATA_FIM_COMMAND, &DATA_PACK_COMMAND, NULL,
};

const command DATA_COMMAND = {
    .name = "data",
    .summary = "Corrupt or pack documents for pre-training",
    .subcommands = SUBCOMMANDS,
};

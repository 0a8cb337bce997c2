// The whole public API of tokenloom.
#ifndef TOKENLOOM_TOKENLOOM_H
#define TOKENLOOM_TOKENLOOM_H

#include "tokenloom/cache.h"
#include "tokenloom/chat.h"
#include "tokenloom/common.h"
#include "tokenloom/convert.h"
#include "tokenloom/data.h"
#include "tokenloom/draft.h"
#include "tokenloom/engine.h"
#include "tokenloom/guide.h"
#include "tokenloom/hub.h"
#include "tokenloom/medusa.h"
#include "tokenloom/model.h"
#include "tokenloom/options.h"
#include "tokenloom/pieces.h"
#include "tokenloom/sample.h"
#include "tokenloom/search.h"
#include "tokenloom/sequence.h"
#include "tokenloom/tokenizer.h"
#include "tokenloom/train.h"
#include "tokenloom/validate.h"
#include "tokenloom/watermark.h"

#endif

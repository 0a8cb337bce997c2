// Every option, once. Flags, JSON fields, help and the reference page all come from these rows.
#include "base/sizes.h"
#include "model/model.h"
#include "tokenloom/options.h"

// Each gives a row's type, minimum, maximum and what it accepts.
#define BOOLEAN TL_OPTION_BOOLEAN, 0, 0, "true or false"
#define INTEGER(low, high) TL_OPTION_INTEGER, (low), (high), "an integer from " #low " to " #high
#define COUNT(low) TL_OPTION_INTEGER, (low), INT32_MAX, "an integer from " #low " to 2^31 - 1"
#define SEED TL_OPTION_INTEGER, 0, 0x1p63, "an integer from 0 to 2^63 - 1"
#define NUMBER(low, high) TL_OPTION_NUMBER, (low), (high), "a number from " #low " to " #high
#define KEY TL_OPTION_KEY, 0, 0x1p64, "an integer from 0 to 2^64 - 1, or its digits as a string"
#define SHARE TL_OPTION_NUMBER, 0x1p-1022, 1 - 0x1p-53, "a number above 0 and below 1"
#define WORD(words) TL_OPTION_WORD, 0, 0, (words)
#define TEXT TL_OPTION_TEXT, 0, 0, "UTF-8 text that is not empty"
#define PATH TL_OPTION_PATH, 0, 0, "a path or a name"
#define TEXT_LIST TL_OPTION_TEXT_LIST, 0, 0, "UTF-8 text that is not empty, or a list of such"
#define TOKEN_MAP TL_OPTION_TOKEN_MAP, 0, 0, "ID=NUMBER, or a JSON object such as {\"42\": -5}"
#define OBJECT TL_OPTION_OBJECT, 0, 0, "a JSON object"
#define SCHEMA TL_OPTION_SCHEMA, 0, 0, "a JSON Schema: an object, true, false, or its text"
#define JSON(accepts) TL_OPTION_JSON, 0, 0, (accepts)
#define TOKEN_LIST TL_OPTION_TOKEN_LIST, 0, 0, "token ids, such as 11,42 or [11, 42]"

// Each gives a row's group and scope.
#define MODEL(scope) "Model", (scope)
#define ENGINE "Engine", TL_SCOPE_ENGINE
#define CACHE(group) (group), TL_SCOPE_ENGINE | TL_SCOPE_CACHE
#define POLICY "Long context", TL_SCOPE_REQUEST | TL_SCOPE_CACHE
#define SCHEDULER(group) (group), TL_SCOPE_ENGINE | TL_SCOPE_SCHEDULER
#define CHAT "Chat", TL_SCOPE_REQUEST | TL_SCOPE_MESSAGES
#define LENGTH "Length", TL_SCOPE_REQUEST
#define SAMPLING "Sampling", TL_SCOPE_REQUEST | TL_SCOPE_DRAW
#define PENALTIES "Penalties", TL_SCOPE_REQUEST
#define SCORES "Scores", TL_SCOPE_REQUEST
#define GUIDES "Guides", TL_SCOPE_REQUEST
#define WATERMARK "Watermark", TL_SCOPE_REQUEST
#define SEARCH "Search", TL_SCOPE_REQUEST
#define LAYERS TL_OPTION_JSON, 0, 0, "low, high, or ascending layers such as 2,4 or [2, 4]"
#define SPECULATION "Speculation", TL_SCOPE_REQUEST

static const tl_option_info OPTIONS[] = {
    {"revision", MODEL(TL_SCOPE_HUB), TEXT, "main", "The branch, tag or commit of a hub model."},
    {"weights", MODEL(TL_SCOPE_MODEL), WORD(WEIGHT_NAMES), "as stored",
     "Convert or quantise the weights as they load."},

    {"threads", "Engine", TL_SCOPE_MODEL | TL_SCOPE_ENGINE, INTEGER(1, 1024),
     "the lower of CPU affinity and cgroup quota", "Threads that load and compute."},
    {"isa", ENGINE, WORD("auto, scalar, avx2, avx512, neon, i8mm, simd128"), "auto",
     "The instruction set of the kernels. All but WebAssembly's simd128 give the same bits."},
    {"device", ENGINE, WORD("cpu, vulkan, vulkan:N"), "cpu",
     "Where the model runs. vulkan is the most powerful GPU; inspect --devices lists each N."},
    {"context", CACHE("Engine"), COUNT(1), "the trained length, or what Self-Extend reaches",
     "The most tokens in a prompt with its answer. Memory follows use, not this limit."},
    {"batch_size", ENGINE, INTEGER(1, 65536), "256", "The most rows in a forward pass."},
    {"kv_type", CACHE("Engine"), WORD("f16, f32, q8_0"), "f16",
     "How the KV cache stores keys and values."},
    {"kv_memory", SCHEDULER("Engine"), COUNT(1),
     "half of what the weights leave, or more for one full context",
     "The most MiB of keys and values. Requests that do not fit together wait."},
    {"prefix_memory", SCHEDULER("Engine"), COUNT(0),
     "1024, at most 16384 tokens, but the whole last request",
     "The most MiB of those that stay for later prompts when their requests have ended."},
    {"prompt_cache", SCHEDULER("Engine"), PATH, "none",
     "A file that keeps a prompt's keys and values for the next run."},

    {"lora", "Adapters", TL_SCOPE_ENGINE | TL_SCOPE_REQUEST, TEXT_LIST, "none",
     "A LoRA adapter: PEFT's folder or a hub name. With NAME= before it, it is only for requests "
     "that give NAME as this option, and there may be several."},

    {"system", CHAT, TEXT, "none",
     "The system message of a conversation that does not start with one."},
    {"chat_template", CHAT, TEXT, "the model's",
     "A Jinja chat template. The flag takes a file or the text itself."},
    {"chat_template_kwargs", CHAT, OBJECT, "none",
     "More variables for the template, such as {\"enable_thinking\": false}."},
    {"tools", CHAT, JSON("a JSON array of OpenAI's tool objects, or its text"), "none",
     "Functions that the model may call. The flag takes a file or the text."},
    {"tool_choice", CHAT, JSON("auto, required, none, a tool's name, or OpenAI's object for one"),
     "auto",
     "Whether the answer may, must or must not call a tool. A name gives exactly one call."},
    {"parallel_tool_calls", CHAT, BOOLEAN, "true", "Whether an answer may have several calls."},
    {"thinking_budget", CHAT, COUNT(0), "no limit",
     "Close a reasoning model's thinking after this many tokens."},

    {"max_tokens", LENGTH, COUNT(0), "the rest of the context, at most 8192",
     "The most tokens to generate. A full context ends the answer sooner. 0 only reads the "
     "prompt."},
    {"min_tokens", LENGTH, COUNT(0), "0",
     "No end token or stop string ends the answer before it has this many tokens."},
    {"stop", LENGTH, TEXT_LIST, "none", "End the answer just before this text. May be repeated."},
    {"ignore_eos", LENGTH, BOOLEAN, "false", "Go on past the model's end tokens."},
    {"n", LENGTH, INTEGER(1, 128), "1", "This many answers to the prompt, which is computed once."},

    {"seed", SAMPLING, SEED, "random, below 2^53",
     "Starts the random draws. The result always reports it."},
    {"temperature", SAMPLING, NUMBER(0, 1000000),
     "the model's, else 0, or 1 if a filter is given, even one that keeps all",
     "Divides the logits. 0 takes the best token and skips the filters."},
    {"top_n_sigma", SAMPLING, NUMBER(-1, 1000), "0",
     "Filter: keep logits within this many standard deviations of the best. 0 or less keeps all."},
    {"top_k", SAMPLING, COUNT(0), "the model's, else 0",
     "Filter: keep this many of the best tokens. 0 keeps all."},
    {"top_p", SAMPLING, NUMBER(0, 1), "the model's, else 1",
     "Filter: keep the fewest best tokens that reach this probability. 0 and 1 keep all."},
    {"min_p", SAMPLING, NUMBER(0, 1), "the model's, else 0",
     "Filter: keep tokens with at least this share of the best one's probability. 0 keeps all."},
    {"typical_p", SAMPLING, NUMBER(0, 1), "1",
     "Filter: keep this much probability, taking first the tokens whose surprise is nearest to the "
     "entropy. 0 and 1 keep all."},
    {"epsilon_cutoff", SAMPLING, NUMBER(0, 1), "0",
     "Filter: keep tokens with at least this probability. 0 keeps all."},
    {"eta_cutoff", SAMPLING, NUMBER(0, 1), "0",
     "Filter: as epsilon_cutoff, with a lower cut where the entropy is high. 0 keeps all."},
    {"xtc_probability", SAMPLING, NUMBER(0, 1), "0",
     "Filter: the chance of dropping all but the least probable of the tokens that reach "
     "xtc_threshold. 0 keeps all."},
    {"xtc_threshold", SAMPLING, NUMBER(0, 1), "0.1",
     "The probability, above 0, from which XTC drops a token. Above 0.5 is off."},
    {"mirostat_tau", SAMPLING, NUMBER(0, 100), "none, or 5 with mirostat_eta",
     "Filter: Mirostat 2, in place of all others, holds the mean surprise at this many bits."},
    {"mirostat_eta", SAMPLING, NUMBER(0, 100), "none, or 0.1 with mirostat_tau",
     "Filter: how quickly Mirostat 2 corrects its cut."},

    {"repetition_penalty", PENALTIES, NUMBER(0, 100), "the model's, but 1 with a guide",
     "Weakens tokens of the prompt and the answer by this factor. 0 and 1 are off."},
    {"frequency_penalty", PENALTIES, NUMBER(-100, 100), "0",
     "Taken from a token's logit for each time it is in the answer."},
    {"presence_penalty", PENALTIES, NUMBER(-100, 100), "0",
     "Taken from a token's logit once if it is in the answer."},
    {"penalty_window", PENALTIES, COUNT(0), "0",
     "Those three see only this many of the last tokens. 0 is all of them."},
    {"logit_bias", PENALTIES, TOKEN_MAP, "none",
     "Added to a token's logit, held within -100 to 100. May be repeated."},
    {"dry_multiplier", PENALTIES, NUMBER(0, 100), "0",
     "DRY: taken from the logit of a token that would extend a repeat. 0 is off."},
    {"dry_base", PENALTIES, NUMBER(1, 100), "1.75",
     "DRY's penalty grows by this factor for each further token of the repeat."},
    {"dry_allowed_length", PENALTIES, COUNT(0), "2",
     "DRY lets a repeat reach this many tokens for free."},
    {"dry_penalty_last_n", PENALTIES, COUNT(-1), "-1",
     "DRY sees only this many of the last tokens. -1 is all of them, and 0 is off."},
    {"dry_sequence_breakers", PENALTIES, TEXT_LIST, "newline, colon, double quote and asterisk",
     "DRY counts no repeat across this text. May be repeated. The word none, alone, gives none."},
    {"no_repeat_ngram_size", PENALTIES, COUNT(0), "0",
     "Ban tokens that would repeat this many tokens of the prompt or the answer. 0 is off."},

    {"logprobs", SCORES, INTEGER(0, 1000), "none",
     "Report each token's raw log-probability, with this many of the best alternatives."},
    {"prompt_logprobs", SCORES, INTEGER(0, 1000), "none",
     "The same for each of the prompt's tokens after the first."},
    {"trace", SCORES, BOOLEAN, "false",
     "Report for each step what the model wanted, what was allowed and what was chosen."},

    {"schema", GUIDES, SCHEMA, "none",
     "The answer is JSON that is valid under this schema. The flag takes a file or the text."},
    {"json_object", GUIDES, BOOLEAN, "false", "The answer is any JSON document."},
    {"regex", GUIDES, TEXT, "none", "The whole answer matches this regular expression."},
    {"grammar", GUIDES, TEXT, "none",
     "The answer follows this GBNF grammar. The flag takes a file or the text."},
    {"choice", GUIDES, TEXT_LIST, "none", "The answer is one of these texts. May be repeated."},
    {"allowed_tokens", GUIDES, TOKEN_LIST, "none",
     "Only these tokens may be chosen, at every step. May be repeated."},
    {"whitespace", GUIDES, WORD("spaced, compact, free"), "spaced",
     "In JSON: a space after each comma and colon, none, or a bounded run wherever JSON has any."},
    {"property_order", GUIDES, WORD("schema, any"), "schema",
     "Whether an object's properties come in the schema's order."},
    {"unenforced", GUIDES, WORD("error, warn"), "error",
     "A keyword that cannot be enforced is refused, or else named and checked afterwards."},
    {"finish_after", GUIDES, COUNT(0), "never",
     "After this many tokens, allow only those that bring the end of the document nearer."},
    {"budget", GUIDES, WORD("steer, cut"), "steer",
     "Steer so that the document is complete within the token limit, or cut it off there."},

    {"watermark_key", WATERMARK, KEY, "15485863, which is public",
     "With the previous token, picks the green tokens. Any watermark option turns marking on."},
    {"watermark_gamma", WATERMARK, SHARE, "0.25", "The share of the vocabulary that is green."},
    {"watermark_delta", WATERMARK, NUMBER(0, 100), "2", "Added to the logits of green tokens."},
    {"watermark_place", WATERMARK, WORD("with_bias, after_filters"), "with_bias",
     "Where the delta is added. transformers adds it after the temperature and the filters."},

    {"num_beams", SEARCH, INTEGER(1, 64), "1",
     "Beam search with this many beams. n gives that many of the best."},
    {"num_beam_groups", SEARCH, INTEGER(1, 64), "1",
     "Diverse beam search with this many groups, which must divide num_beams."},
    {"diversity_penalty", SEARCH, NUMBER(0, 1000000), "1",
     "What a token loses for each time that an earlier group picks it in the same step."},
    {"length_penalty", SEARCH, NUMBER(-10, 10), "1",
     "A beam's sum is divided by its length to this power. Higher favours longer answers."},
    {"length_penalty_form", SEARCH, WORD("plain, gnmt"), "plain",
     "The length is the number n of tokens, or (5 + n) / 6."},
    {"penalty_alpha", SEARCH, NUMBER(0, 1), "0",
     "Contrastive search among the best top_k tokens, 4 if that is not given. Usually 0.6."},
    {"guidance_scale", SEARCH, NUMBER(-100, 100), "1, or 1.5 with negative_prompt",
     "Classifier-free guidance, away from the negative prompt. 1 is off."},
    {"negative_prompt", SEARCH, TEXT, "the prompt's last token",
     "The text that guidance moves away from. No chat template is applied to it."},
    {"amateur_model", SCHEDULER("Search"), PATH, "none",
     "Contrastive decoding against this weaker model with the same vocabulary."},
    {"amateur_weight", SEARCH, NUMBER(0, 100), "0.5", "How much the amateur counts. 0 is off."},
    {"dola_layers", SEARCH, LAYERS, "none",
     "DoLa: contrast the last layer with the most different of these. Layer i is the state after "
     "i layers."},
    {"dola_norm", SEARCH, BOOLEAN, "false", "Apply the final norm to early layers too."},
    {"plausibility", SEARCH, NUMBER(0, 1), "0.1",
     "An amateur or DoLa may choose only tokens with this share of the best one's probability."},
    {"rules", SEARCH, WORD("paper, transformers"), "paper",
     "Which to follow where the two differ on beams or DoLa."},

    {"draft", SPECULATION, WORD("auto, none, guide, lookup, model, medusa, jacobi"), "auto",
     "Where drafts of the next tokens come from. auto is the draft model or the Medusa heads if "
     "one is given, else the guide and lookup together."},
    {"draft_model", SCHEDULER("Speculation"), PATH, "none",
     "A smaller model with the same vocabulary, which drafts."},
    {"medusa_heads", SCHEDULER("Speculation"), PATH, "none",
     "The folder that train medusa wrote for this model."},
    {"medusa_top_k", SPECULATION, INTEGER(1, 7), "as many as save time; 1 unless accept is exact",
     "Checks every combination of this many guesses of each head. 1 is a chain."},
    {"draft_tokens", SPECULATION, INTEGER(1, 64),
     "32; 4 for model and jacobi; 64 for a fixed Medusa tree; else 10 unless accept is exact",
     "The most drafted tokens in a pass."},
    {"accept", SPECULATION, WORD("exact, rejection, typical"), "exact",
     "The rule for drafted tokens. exact changes no token, rejection keeps the distribution, and "
     "typical does neither."},

    {"kv_policy", POLICY, WORD("full, streaming, h2o, snapkv, pyramidkv"), "full",
     "Which entries the KV cache keeps. streaming goes on past the context."},
    {"kv_budget", POLICY, COUNT(1), "half of the context, at most 2048",
     "The entries that each head keeps; for pyramidkv, their mean over the layers."},
    {"kv_interval", POLICY, COUNT(1),
     "kv_budget / 8, from 1 to 64; snapkv and pyramidkv evict once, after the prompt",
     "The tokens between evictions, by which the cache outgrows its budget."},
    {"kv_sinks", POLICY, COUNT(0), "4", "streaming: the first tokens, which always stay."},
    {"kv_recent", POLICY, COUNT(0), "half of kv_budget; at most 32 for snapkv and pyramidkv",
     "The last tokens, which always stay. In snapkv and pyramidkv their attention picks the rest."},
    {"kv_pooling", POLICY, WORD("average, max"), "average",
     "snapkv, pyramidkv: how an entry's attention joins that of its neighbours."},
    {"kv_kernel", POLICY, INTEGER(1, 255), "5, or 7 for max",
     "The odd number of entries that are pooled."},
    {"kv_min_budget", POLICY, COUNT(1), "kv_recent and a twentieth of the rest of kv_budget",
     "pyramidkv: the budget of the last layer."},
    {"self_extend_group", CACHE("Long context"), INTEGER(1, 1024), "1",
     "Self-Extend: this many distant tokens share a position, which lengthens the context. 1 is "
     "off."},
    {"self_extend_window", CACHE("Long context"), COUNT(1), "a quarter of the trained length",
     "Self-Extend: the nearest tokens, which keep their exact distances."},
};

const tl_option_info *tl_option_at(size_t index) {
    return index < COUNT_OF(OPTIONS) ? &OPTIONS[index] : NULL;
}

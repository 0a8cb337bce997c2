// The things that people end up with in place of a model or JSON file.
#include "base/foreign.h"

#include <string.h>
#include <strings.h>

#include "base/sizes.h"

static const struct {
    const char *start;
    const char *description;
} SIGNATURES[] = {
    {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull` to get the real file"},
    {"<!doctype html", "a web page; download the raw file instead"},
    {"<html", "a web page; download the raw file instead"},
    {"Found. Redirecting", "a redirect; download it with `curl -L`"},
    {"Temporary Redirect", "a redirect; download it with `curl -L`"},
    {"Entry not found", "a server's error message; check the address"},
    {"\xFF\xFE", "UTF-16 text; save it as UTF-8"},
    {"\xFE\xFF", "UTF-16 text; save it as UTF-8"},
    {"PK\x03\x04", "a zip archive or a PyTorch checkpoint"},
    {"\x1F\x8B", "a gzip archive; unpack it first"},
};

const char *foreign_content(const void *data, size_t size) {
    if (size == 0) {
        return "empty";
    }
    const char *text = data;
    for (; size > 0 && (*text == '\n' || *text == '\r'); size--) {  // web pages often start so
        text++;
    }
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++) {
        const size_t length = strlen(SIGNATURES[i].start);
        if (size >= length && strncasecmp(text, SIGNATURES[i].start, length) == 0) {
            return SIGNATURES[i].description;
        }
    }
    return NULL;
}

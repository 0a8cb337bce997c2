// Matches tags against the names of GGUF files, as their publishers write them.
#include "hub/tags.h"

#include <string.h>

#include "format/gguf_split.h"

enum { LONGEST_CHOICES = 700 };

typedef enum fit { FIT_NONE, FIT_INSIDE, FIT_END, FIT_WHOLE } fit;

static const char ENDING[] = ".gguf";
static const char PART_ENDING[] = "-00001-of-00002.gguf";

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static location stem_of(const char *path) {
    const char *end = gguf_part_of(path).count > 0 ? PART_ENDING : ENDING;
    const size_t ending = ends_like(path, ENDING) ? strlen(end) : 0;
    return location_of("%.*s", (int)(strlen(path) - ending), path);
}

static bool is_model(const char *path) {
    for (const char *next = base_name(path); *next; next++) {
        if (starts_like(next, "mmproj")) {  // a vision projector, which goes beside a model
            return false;
        }
    }
    return ends_like(path, ENDING) && gguf_part_of(path).number <= 1;  // the first stands for all
}

// A tag must be whole words of the name. An underscore can come before it, but one after it goes on
// to another type: Q4_0_4_4 is not Q4_0.
static fit fit_of(const char *path, const char *tag) {
    if (!is_model(path)) {
        return FIT_NONE;
    }
    if (!tag) {
        return FIT_WHOLE;
    }
    const location stem = stem_of(path);
    const location wanted = stem_of(tag);
    const size_t size = strlen(wanted.text);
    if (strlen(stem.text) == size && starts_like(stem.text, wanted.text)) {
        return FIT_WHOLE;
    }
    fit best = FIT_NONE;
    for (const char *start = stem.text; *start; start++) {
        if ((start == stem.text || strchr("/-._", start[-1])) && starts_like(start, wanted.text)) {
            if (start[size] == '\0') {
                return FIT_END;
            }
            best = strchr("/-.", start[size]) ? FIT_INSIDE : best;
        }
    }
    return best;
}

typedef struct matches {
    fit best;
    size_t count;  // of the files that fit so well
    const listed_file *last;
} matches;

// Publishers often give one model both whole and split. Then the whole file stands for it.
static fit listed_fit(const listing *files, const char *path, const char *tag) {
    const bool repeats = gguf_part_of(path).count > 0 &&
                         listing_find(files, location_of("%s%s", stem_of(path).text, ENDING).text);
    return repeats ? FIT_NONE : fit_of(path, tag);
}

static matches find_matches(const listing *files, const char *tag) {
    matches found = {FIT_INSIDE, 0, NULL};
    for (size_t i = 0; i < files->count; i++) {
        const listed_file *file = &files->files[i];
        const fit quality = listed_fit(files, file->path, tag);
        if (quality >= found.best) {
            found.count = quality > found.best ? 1 : found.count + 1;
            found.best = quality;
            found.last = file;
        }
    }
    return found;
}

// The last word of the file's name if that picks it, else the whole path.
static location tag_for(const listing *files, const listed_file *file) {
    const location stem = stem_of(file->path);
    const char *word = stem.text + strlen(stem.text);
    while (word > stem.text && !strchr("/-.", word[-1])) {
        word--;
    }
    const matches found = find_matches(files, word);
    return *word && found.count == 1 && found.last == file ? location_of("%s", word) : stem;
}

// The tags of the files that fit `tag` as well as any does.
static location list_choices(const listing *files, const char *tag) {
    const fit best = find_matches(files, tag).best;
    location choices = {""};
    for (size_t i = 0; i < files->count; i++) {
        const listed_file *file = &files->files[i];
        if (listed_fit(files, file->path, tag) != best) {
            continue;
        }
        if (strlen(choices.text) > LONGEST_CHOICES) {
            return location_of("%s, and more", choices.text);
        }
        choices = location_of("%s%s%s", choices.text, choices.text[0] ? ", " : "",
                              tag_for(files, file).text);
    }
    return choices;
}

bool tags_any_model(const listing *files) {
    return find_matches(files, NULL).count > 0;
}

tl_status tags_pick(const listed_file **out, const listing *files, const char *tag,
                    tl_error *error) {
    const matches found = find_matches(files, tag);
    if (found.count == 1) {
        *out = found.last;
        return TL_OK;
    }
    if (found.count > 1) {
        return FAIL(error, TL_ERR_ARGUMENT, "%s; put one of these after a colon: %s",
                    tag ? "the tag fits several files" : "there are several GGUF files",
                    list_choices(files, tag).text);
    }
    if (!tags_any_model(files)) {
        return FAIL(error, TL_ERR_ARGUMENT, "there is no GGUF file; leave out the tag");
    }
    return FAIL(error, TL_ERR_ARGUMENT, "no GGUF file has that tag; there are: %s",
                list_choices(files, NULL).text);
}

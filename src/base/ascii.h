// Letter case in ASCII, whatever the locale. Other bytes stay as they are.
#ifndef BASE_ASCII_H
#define BASE_ASCII_H

static inline char ascii_lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? (char)(letter - 'A' + 'a') : letter;
}

static inline char ascii_upper(char letter) {
    return letter >= 'a' && letter <= 'z' ? (char)(letter - 'a' + 'A') : letter;
}

#endif

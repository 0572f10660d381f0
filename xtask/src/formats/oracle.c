/*
 * Prints records with libtraceevent.
 *
 * Input: the size of a long, a format, and records. Output: whether the format parsed, and the
 * text of each record. Numbers have 32 bits, and all else comes after its length.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <traceevent/event-parse.h>

static int number(uint32_t *value) { return fread(value, sizeof *value, 1, stdin) == 1; }

static char *bytes(uint32_t *size) {
    char *data = number(size) ? calloc(*size + 1, 1) : NULL;
    return data && fread(data, 1, *size, stdin) == *size ? data : NULL;
}

int main(void) {
    struct tep_handle *tep = tep_alloc();
    uint32_t long_size, size;
    char *format = number(&long_size) ? bytes(&size) : NULL;
    if (!format)
        return 1;
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_long_size(tep, long_size);
    struct tep_event *event = NULL;
    uint32_t parsed = tep_parse_format(tep, &event, format, size, "any") == 0 && event &&
                      !(event->flags & TEP_EVENT_FL_FAILED);
    fwrite(&parsed, sizeof parsed, 1, stdout);
    fflush(stdout);
    for (char *data; (data = bytes(&size)); free(data)) {
        if (!parsed)
            continue;
        struct tep_record record = {.data = data, .size = size};
        struct trace_seq text;
        trace_seq_init(&text);
        tep_print_event(tep, &text, &record, "%s", TEP_PRINT_INFO);
        fwrite(&text.len, sizeof text.len, 1, stdout);
        fwrite(text.buffer, 1, text.len, stdout);
        fflush(stdout);
        trace_seq_destroy(&text);
    }
    return 0;
}

/* Counts the instructions in a raw Intel PT trace with libipt's block decoder, as the peer of
   perf-intelpt in `cargo xtask bench`.
   Usage: libipt-blocks TRACE [FILE OFFSET SIZE ADDRESS]... */

#include <fcntl.h>
#include <intel-pt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

static int fail(const char *what)
{
    fprintf(stderr, "cannot use %s\n", what);
    return 1;
}

/* Runs from a PSB until the trace ends or the decoder loses its way. */
static unsigned long long follow(struct pt_block_decoder *decoder, int status)
{
    unsigned long long instructions = 0;
    while (status >= 0) {
        struct pt_event event;
        struct pt_block block = {0};
        if (status & pts_event_pending) {
            status = pt_blk_event(decoder, &event, sizeof event);
        } else {
            status = pt_blk_next(decoder, &block, sizeof block);
            instructions += block.ninsn;
        }
    }
    return instructions;
}

int main(int argc, char **argv)
{
    struct stat about;
    int file = argc > 1 ? open(argv[1], O_RDONLY) : -1;
    if (file < 0 || fstat(file, &about))
        return fail("the trace");
    struct pt_config config;
    pt_config_init(&config);
    config.begin = mmap(NULL, about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    config.end = config.begin + about.st_size;
    struct pt_block_decoder *decoder = config.begin == MAP_FAILED ? NULL : pt_blk_alloc_decoder(&config);
    if (!decoder)
        return fail(argv[1]);

    /* The cache keeps each section mapped, with the blocks that were decoded from it. */
    struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
    pt_iscache_set_limit(cache, 1ull << 32);
    for (char **word = argv + 2; word + 4 <= argv + argc; word += 4) {
        int section = pt_iscache_add_file(cache, word[0], strtoull(word[1], NULL, 10),
                                          strtoull(word[2], NULL, 10), strtoull(word[3], NULL, 10));
        if (section < 0 || pt_image_add_cached(pt_blk_get_image(decoder), cache, section, NULL) < 0)
            return fail(word[0]);
    }

    unsigned long long instructions = 0;
    for (int status; (status = pt_blk_sync_forward(decoder)) >= 0;)
        instructions += follow(decoder, status);
    printf("%llu\n", instructions);
    return 0;
}

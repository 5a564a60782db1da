/* Embedding a text file in the extension. */
#ifndef GA_CUDA_EMBED_H
#define GA_CUDA_EMBED_H

/* Defines the string ga_header_<stem>. The assembler finds `path` from the root of the source tree,
 * where the build runs. */
#define GA_EMBED(stem, path)                                                                       \
    __asm__(".pushsection .rodata\n"                                                               \
            ".global ga_header_" #stem "\n"                                                        \
            ".hidden ga_header_" #stem "\n"                                                        \
            "ga_header_" #stem ":\n"                                                               \
            ".incbin \"" path "\"\n"                                                               \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char ga_header_##stem[] __attribute__((visibility("hidden")));

#endif

/* The kernel cache's folder: a file an entry, and a ledger that says when to evict. It takes no
 * locks, and uses plain malloc, since ga_allocate needs the host's lock and records an error. */
#include "cuda/runtime/disk_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/integers.h"

#define LIMIT_BYTES ((int64_t)256 << 20)
/* A sweep leaves this much room, and the next is due when that much has been written. */
#define SLACK_BYTES (LIMIT_BYTES / 8)
#define BLOCK_BYTES 4096

#define KEY_DIGITS (2 * sizeof(ga_digest))
#define ENTRY_SUFFIX ".gpuarr"
#define DRAFT_SUFFIX "-XXXXXX"
#define LEDGER_NAME "ledger.gpuarr"

/* Whatever else has got into the folder, opening it must not block or lead elsewhere. */
#define OPEN_FLAGS (O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW)

typedef struct {
    char magic[8]; /* ends with the format's version */
    uint64_t image_bytes;
    ga_digest checksum; /* of the key and the image */
} entry_header;

static entry_header make_header(const ga_digest *key, const ga_image *image) {
    ga_sha256 hash = ga_sha256_start();
    ga_sha256_add(&hash, key, sizeof *key);
    ga_sha256_add(&hash, image->data, image->bytes);
    return (entry_header){"gpuarr1", image->bytes, ga_sha256_finish(&hash)};
}

static bool join(char path[PATH_MAX], const char *folder, const char *name, const char *suffix) {
    return folder[0] != '\0' &&
           snprintf(path, PATH_MAX, "%s/%s%s", folder, name, suffix) < PATH_MAX;
}

static bool entry_path(char path[PATH_MAX], const char *folder, const ga_digest *key,
                       const char *suffix) {
    char digits[KEY_DIGITS + 1];
    for (size_t index = 0; index < sizeof key->bytes; index++) {
        snprintf(digits + 2 * index, 3, "%02x", key->bytes[index]);
    }
    return join(path, folder, digits, suffix);
}

/* ---- Reading ---- */

static bool read_whole(int file, void *data, size_t bytes) {
    return read(file, data, bytes) == (ssize_t)bytes;
}

static bool read_entry(int file, const ga_digest *key, ga_image *image) {
    entry_header header;
    struct stat status;
    if (fstat(file, &status) != 0 || status.st_size > SLACK_BYTES ||
        !read_whole(file, &header, sizeof header) || header.image_bytes == 0 ||
        header.image_bytes != (uint64_t)status.st_size - sizeof header) {
        return false;
    }
    *image = (ga_image){malloc(header.image_bytes), header.image_bytes};
    if (image->data != NULL && read_whole(file, image->data, image->bytes)) {
        entry_header expected = make_header(key, image);
        if (memcmp(&header, &expected, sizeof header) == 0) {
            return true;
        }
    }
    free(image->data);
    *image = (ga_image){0};
    return false;
}

bool ga_disk_cache_read(const char *folder, const ga_digest *key, ga_image *image) {
    char path[PATH_MAX];
    int file = entry_path(path, folder, key, ENTRY_SUFFIX) ? open(path, O_RDONLY | OPEN_FLAGS) : -1;
    if (file < 0) {
        return false;
    }
    bool found = read_entry(file, key, image);
    if (found) {
        /* Eviction goes by this time. */
        (void)futimens(file, NULL);
    }
    (void)close(file);
    return found;
}

bool ga_disk_cache_has(const char *folder, const ga_digest *key) {
    char path[PATH_MAX];
    return entry_path(path, folder, key, ENTRY_SUFFIX) && access(path, R_OK) == 0;
}

bool ga_disk_cache_is_writable(const char *folder) {
    return folder[0] != '\0' && (access(folder, W_OK) == 0 || errno == ENOENT);
}

bool ga_disk_cache_is_new(const char *folder) {
    char ledger[PATH_MAX];
    return !join(ledger, folder, LEDGER_NAME, "") || access(ledger, F_OK) != 0;
}

/* ---- Eviction ---- */

typedef struct {
    double last_used;
    int64_t bytes;
    const char *name;
} listed_entry;

/* An entry, or a draft that a killed process may have left. */
static int is_ours(const struct dirent *file) {
    if (strspn(file->d_name, "0123456789abcdef") != KEY_DIGITS) {
        return false;
    }
    const char *suffix = file->d_name + KEY_DIGITS;
    return strcmp(suffix, ENTRY_SUFFIX) == 0 ||
           (strlen(suffix) == strlen(ENTRY_SUFFIX DRAFT_SUFFIX) &&
            strncmp(suffix, ENTRY_SUFFIX "-", strlen(ENTRY_SUFFIX "-")) == 0);
}

static int newest_first(const void *left, const void *right) {
    double left_time = ((const listed_entry *)left)->last_used;
    double right_time = ((const listed_entry *)right)->last_used;
    return (left_time < right_time) - (left_time > right_time);
}

static void evict_oldest(int folder, struct dirent *const *files, size_t file_count) {
    listed_entry *entries = malloc(file_count * sizeof *entries);
    if (entries == NULL) {
        return;
    }
    size_t count = 0;
    for (size_t index = 0; index < file_count; index++) {
        const char *name = files[index]->d_name;
        struct stat status;
        if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode)) {
            double time = (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
            entries[count++] = (listed_entry){time, ga_round_up(status.st_size, BLOCK_BYTES), name};
        }
    }
    qsort(entries, count, sizeof *entries, newest_first);
    int64_t room = LIMIT_BYTES - SLACK_BYTES;
    for (size_t index = 0; index < count; index++) {
        if (entries[index].bytes <= room) {
            room -= entries[index].bytes;
        } else {
            room = 0;
            (void)unlinkat(folder, entries[index].name, 0);
        }
    }
    free(entries);
}

static void sweep(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return;
    }
    struct dirent **files = NULL;
    int count = scandir(path, &files, is_ours, NULL);
    if (count > 0) {
        evict_oldest(folder, files, (size_t)count);
    }
    for (int index = 0; index < count; index++) {
        free(files[index]);
    }
    free((void *)files);
    (void)close(folder);
}

/* The ledger grows by a byte for each block written since the last sweep. Appends are atomic, so
 * its length adds up the writes of all processes. If it is missing or broken, a sweep is due. */
static bool sweep_is_due(const char *ledger, int64_t entry_bytes) {
    static const char marks[SLACK_BYTES / BLOCK_BYTES];
    int file = open(ledger, O_WRONLY | O_APPEND | OPEN_FLAGS);
    if (file < 0) {
        return true;
    }
    int64_t blocks = ga_divide_up(entry_bytes, BLOCK_BYTES);
    bool due = write(file, marks, (size_t)blocks) != blocks ||
               lseek(file, 0, SEEK_END) >= (off_t)sizeof marks;
    (void)close(file);
    return due;
}

static void keep_within_limit(const char *folder, int64_t entry_bytes) {
    char ledger[PATH_MAX];
    if (join(ledger, folder, LEDGER_NAME, "") && sweep_is_due(ledger, entry_bytes)) {
        int file = open(ledger, O_WRONLY | O_CREAT | O_TRUNC | OPEN_FLAGS, 0600);
        if (file >= 0) {
            (void)close(file);
        }
        sweep(folder);
    }
}

/* ---- Writing ---- */

static bool write_whole(int file, const void *data, size_t bytes) {
    return write(file, data, bytes) == (ssize_t)bytes;
}

/* Creates the folders that lead to a file. A failure shows when the file is opened. */
static void make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
}

/* A reader sees the whole entry or none, since it gets its name last. There is no fsync: what a
 * power cut leaves fails its checksum. */
void ga_disk_cache_write(const char *folder, const ga_digest *key, const ga_image *image) {
    char path[PATH_MAX];
    char draft[PATH_MAX];
    int64_t entry_bytes = (int64_t)(sizeof(entry_header) + image->bytes);
    if (entry_bytes > SLACK_BYTES || !entry_path(path, folder, key, ENTRY_SUFFIX) ||
        !entry_path(draft, folder, key, ENTRY_SUFFIX DRAFT_SUFFIX)) {
        return;
    }
    if (access(folder, F_OK) != 0) {
        make_parents(draft);
    }
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0) {
        return;
    }
    entry_header header = make_header(key, image);
    bool written =
        write_whole(file, &header, sizeof header) && write_whole(file, image->data, image->bytes);
    if (close(file) == 0 && written && rename(draft, path) == 0) {
        keep_within_limit(folder, entry_bytes);
    } else {
        (void)unlink(draft);
    }
}

/* SHA-256 (FIPS 180-4). */
#include "base/sha256.h"

#include <string.h>

/* The first 32 fractional bits of the cube roots of the first 64 primes. */
static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

ga_sha256 ga_sha256_start(void) {
    /* Likewise of the square roots of the first 8. */
    return (ga_sha256){.state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
                                 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
}

static uint32_t rotate(uint32_t word, int bits) {
    return (word >> bits) | (word << (32 - bits));
}

static void expand_block(const unsigned char *block, uint32_t *words) {
    for (size_t index = 0; index < 16; index++) {
        const unsigned char *bytes = block + 4 * index;
        words[index] = (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 |
                       (uint32_t)bytes[2] << 8 | bytes[3];
    }
    for (size_t index = 16; index < 64; index++) {
        uint32_t far = words[index - 15];
        uint32_t near = words[index - 2];
        words[index] = words[index - 16] + (rotate(far, 7) ^ rotate(far, 18) ^ (far >> 3)) +
                       words[index - 7] + (rotate(near, 17) ^ rotate(near, 19) ^ (near >> 10));
    }
}

static void absorb_block(ga_sha256 *hash) {
    uint32_t words[64];
    expand_block(hash->block, words);

    /* The standard's variables a to h are the last eight of a sequence that slides down here. */
    uint32_t history[64 + 8];
    uint32_t *v = history + 64;
    memcpy(v, hash->state, sizeof hash->state);
    for (int round = 0; round < 64; round++) {
        uint32_t choice = (v[4] & v[5]) ^ (~v[4] & v[6]);
        uint32_t majority = (v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]);
        uint32_t first = v[7] + (rotate(v[4], 6) ^ rotate(v[4], 11) ^ rotate(v[4], 25)) + choice +
                         round_constants[round] + words[round];
        uint32_t second = (rotate(v[0], 2) ^ rotate(v[0], 13) ^ rotate(v[0], 22)) + majority;
        v--;
        v[4] += first;
        v[0] = first + second;
    }
    for (int index = 0; index < 8; index++) {
        hash->state[index] += v[index];
    }
}

void ga_sha256_add(ga_sha256 *hash, const void *data, size_t bytes) {
    const unsigned char *input = data;
    for (size_t index = 0; index < bytes; index++) {
        hash->block[hash->length % 64] = input[index];
        hash->length++;
        if (hash->length % 64 == 0) {
            absorb_block(hash);
        }
    }
}

ga_digest ga_sha256_finish(ga_sha256 *hash) {
    static const unsigned char padding[64] = {0x80};
    uint64_t bits = hash->length * 8;
    ga_sha256_add(hash, padding, 64 - (hash->length + 8) % 64);
    for (int shift = 56; shift >= 0; shift -= 8) {
        unsigned char byte = (unsigned char)(bits >> shift);
        ga_sha256_add(hash, &byte, 1);
    }

    ga_digest digest;
    for (int index = 0; index < 32; index++) {
        digest.bytes[index] = (unsigned char)(hash->state[index / 4] >> (24 - 8 * (index % 4)));
    }
    return digest;
}

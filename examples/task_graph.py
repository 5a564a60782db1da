"""Two uploads, an int32 matrix product and a download, as a graph that replays in microseconds.

The product is `@` in one graph and, on a GPU, a kernel of our own in another.
"""

import gpuarr as ga
import numpy as np

SOURCE = """
__global__ void product(const int *a, const int *b, int *c, int side) {
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < side && column < side) {
        unsigned sum = 0;
        for (int k = 0; k < side; k++) {
            sum += (unsigned)a[row * side + k] * (unsigned)b[k * side + column];
        }
        c[row * side + column] = sum;
    }
}
"""

product = ga.RawKernel(SOURCE, "product")


def with_operator(a, b):
    return ga.asnumpy(ga.asarray(a) @ ga.asarray(b))


def with_kernel(a, b):
    side = len(a)
    c = ga.empty((side, side), np.int32)
    blocks = -(-side // 16)
    product((blocks, blocks), (16, 16), (ga.asarray(a), ga.asarray(b), c, side))
    return ga.asnumpy(c)


def matrices(side, seed=0):
    return np.random.default_rng(seed).integers(-(2**31), 2**31, (2, side, side), dtype=np.int32)


def main():
    jobs = [with_operator, with_kernel] if ga.default_device().kind == "cuda" else [with_operator]
    for job in jobs:
        graph = ga.capture(job, *matrices(10))
        for seed in range(3):
            a, b = matrices(10, seed)
            np.testing.assert_array_equal(graph(a, b), a @ b)
        print(graph.to_dot())


if __name__ == "__main__":
    main()

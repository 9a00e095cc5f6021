// Two ways to transpose an n x n matrix, for groups of 32 x 8 threads and n a multiple of 32.
#define TILE 32

__kernel void direct(__global const float *in, __global float *out, int n) {
    int x = get_group_id(0) * TILE + get_local_id(0), top = get_group_id(1) * TILE;
    for (int y = top + get_local_id(1); y < top + TILE; y += 8)
        out[y * n + x] = in[x * n + y];
}

#ifndef PAD
#define PAD 0
#endif

__kernel void tiled(__global const float *in, __global float *out, int n) {
    __local float tile[TILE][TILE + PAD];
    int x = get_local_id(0), left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    for (int y = get_local_id(1); y < TILE; y += 8)
        tile[y][x] = in[(left + y) * n + top + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int y = get_local_id(1); y < TILE; y += 8)
        out[(top + y) * n + left + x] = tile[x][y];
}

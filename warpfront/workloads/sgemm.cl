// c = a * b for n-by-n matrices. Each work-item keeps ROWS x COLUMNS elements of c in registers, so
// a value read from local memory serves many multiply-adds, where in matmul it serves one. 6 x 6 is
// the most that a Fermi thread's 63 registers hold. GCN has more, and less local bandwidth.
#ifdef __AMDGCN__
#define ROWS 8
#define COLUMNS 12
#define REGISTERS __attribute__((amdgpu_waves_per_eu(2)))  // so that a SIMD holds two waves
#else
#define ROWS 6
#define COLUMNS 6
#define REGISTERS
#endif
#define SIDE 16
#define HEIGHT (SIDE * ROWS)
#define WIDTH (SIDE * COLUMNS)
#define DEPTH 8                       // columns of a, and rows of b, that are staged at a time
#define STRIDE (SIDE * SIDE / DEPTH)  // between the values that one work-item stages

// A work-item's rows, and its columns, come in pairs that one 64-bit read fetches.
static int place(int id, int i) { return i / 2 * 2 * SIDE + 2 * id + i % 2; }

__kernel REGISTERS
void sgemm(__global const float *a, __global const float *b, __global float *c, int n) {
    // a's tile is transposed, and padded so that writing it causes no bank conflict.
    __local float a_tile[DEPTH][HEIGHT + 4] __attribute__((aligned(8)));
    __local float b_tile[DEPTH][WIDTH] __attribute__((aligned(8)));
    int left = get_group_id(0) * WIDTH, top = get_group_id(1) * HEIGHT;
    if (max(left, top) >= n)  // the grid is made for the smaller tile
        return;

    int x = get_local_id(0), y = get_local_id(1), id = y * SIDE + x;
    int a_row = id / DEPTH, a_k = id % DEPTH, b_k = id / STRIDE, b_column = id % STRIDE;
    a += (top + a_row) * n + a_k;
    b += b_k * n + left + b_column;

    float sums[ROWS][COLUMNS] = {{0.0f}};
    for (int start = 0; start < n; start += DEPTH, a += DEPTH, b += DEPTH * n) {
        if (max(left + WIDTH, top + HEIGHT) <= n && start + DEPTH <= n) {
            // Away from the edges, all the loads are in flight together, even through the barrier.
            float from_a[HEIGHT / STRIDE], from_b[WIDTH / STRIDE];
            #pragma unroll
            for (int i = 0; i < HEIGHT / STRIDE; i++)
                from_a[i] = a[i * STRIDE * n];
            #pragma unroll
            for (int i = 0; i < WIDTH / STRIDE; i++)
                from_b[i] = b[i * STRIDE];
            barrier(CLK_LOCAL_MEM_FENCE);
            #pragma unroll
            for (int i = 0; i < HEIGHT / STRIDE; i++)
                a_tile[a_k][a_row + i * STRIDE] = from_a[i];
            #pragma unroll
            for (int i = 0; i < WIDTH / STRIDE; i++)
                b_tile[b_k][b_column + i * STRIDE] = from_b[i];
        } else {
            barrier(CLK_LOCAL_MEM_FENCE);
            #pragma unroll 1
            for (int i = 0; i < HEIGHT; i += STRIDE)
                a_tile[a_k][a_row + i] = max(top + a_row + i, start + a_k) < n ? a[i * n] : 0.0f;
            #pragma unroll 1
            for (int i = 0; i < WIDTH; i += STRIDE)
                b_tile[b_k][b_column + i] = max(left + b_column + i, start + b_k) < n ? b[i] : 0.0f;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            float down[ROWS], across[COLUMNS];
            #pragma unroll
            for (int i = 0; i < ROWS; i++)
                down[i] = a_tile[k][place(y, i)];
            #pragma unroll
            for (int i = 0; i < COLUMNS; i++)
                across[i] = b_tile[k][place(x, i)];
            #pragma unroll
            for (int i = 0; i < ROWS * COLUMNS; i++)
                sums[i / COLUMNS][i % COLUMNS] += down[i / COLUMNS] * across[i % COLUMNS];
        }
    }
    #pragma unroll
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        int row = top + place(y, i / COLUMNS), column = left + place(x, i % COLUMNS);
        if (row < n && column < n)
            c[row * n + column] = sums[i / COLUMNS][i % COLUMNS];
    }
}

// Something for each unit: FMA, SFU, multiplier, shifter, shared memory, atomics and divergence.
__kernel void every_unit(__global float *x, __global int *k, __global int *total) {
    __local float mirror[64];
    __local uchar bytes[64];
    __local int largest;
    int i = get_local_id(0), n = k[i];
    mirror[i] = x[i];
    bytes[i] = n;
    largest = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    float y = fma(mirror[63 - i], 3.0f, native_rsqrt(x[i] + 1.0f));
    if (n % 8 == 0)
        atomic_max(&largest, n);
    barrier(CLK_LOCAL_MEM_FENCE);
    x[i] = y;
    k[i] = (n * largest + bytes[i ^ 5] + (int)(y * 100.0f)) >> (n & 3);
    if (i < 3)
        atomic_add(total, n);
}

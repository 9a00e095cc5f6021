// Even elements follow one recurrence and odd ones another.
float iterate(float x, int is_odd) {
    if (is_odd)
        for (int n = 0; n < 200; n++) x = 3.5f * x * (1 - x);
    else
        for (int n = 0; n < 200; n++) x = 0.5f * x * x + 0.25f;
    return x;
}

__kernel void interleaved(__global float *x) {
    int i = get_global_id(0);
    x[i] = iterate(x[i], i % 2);
}

// The first half of the threads take the even elements, so a wave takes one branch.
__kernel void sorted(__global float *x) {
    int half_size = get_global_size(0) / 2, thread = get_global_id(0);
    int i = 2 * (thread % half_size) + thread / half_size;
    x[i] = iterate(x[i], i % 2);
}

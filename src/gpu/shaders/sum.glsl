// A sum over a workgroup of GPU_THREADS, in a fixed order.

shared float terms[GPU_THREADS];
shared float partial_sums[16];

// Every thread calls this, and gets the result.
float sum_of_workgroup(float term) {
    terms[THREAD] = term;
    barrier();
    if (THREAD < 16) {
        float sum = 0;
        UNROLLED(i, GPU_THREADS / 16) {
            sum += terms[i * 16 + THREAD];
        }
        partial_sums[THREAD] = sum;
    }
    barrier();
    float total = 0;
    UNROLLED(i, 16) {
        total += partial_sums[i];
    }
    return total;
}

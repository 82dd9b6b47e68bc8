// The PINN's whole training step in two kernels. passes.py derives the formulas; fused.py defines the
// upper-case constants that are not defined here.
//
// A block takes TILE points at a time through every layer and back in shared memory, so that device memory
// sees only the points, the weights and one partial gradient per block. Sixteen threads, half a warp, share
// a point, and each holds four columns of its three streams.

#define WIDTH 64
#define DEPTH 4
#define FREQUENCIES 32
#define MATRIX (WIDTH * WIDTH)
#define STREAM (TILE * WIDTH)
#define LAYER (3 * STREAM)

// The flat layout of problem.Weights. Gradients have the loss as one more element.
#define BIASES (DEPTH * MATRIX)
#define OUTPUT (BIASES + DEPTH * WIDTH)
#define OUTPUT_BIAS (OUTPUT + 2 * WIDTH)
#define FREQUENCY (OUTPUT_BIAS + 2)
#define LOSS (FREQUENCY + FREQUENCIES)

#define TWO_PI 6.283185307179586f
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)

__device__ __forceinline__ void load4(const float* from, float (&to)[4]) {
    const float4 v = *reinterpret_cast<const float4*>(from);
    to[0] = v.x, to[1] = v.y, to[2] = v.z, to[3] = v.w;
}

__device__ __forceinline__ void store4(float* to, const float (&from)[4]) {
    *reinterpret_cast<float4*>(to) = make_float4(from[0], from[1], from[2], from[3]);
}

__device__ __forceinline__ float sum_over_point(float value) {
    EACH(step, 4) value += __shfl_xor_sync(0xffffffff, value, 8 >> step);
    return value;
}

// This thread's columns of a point's three rows times a matrix.
__device__ __forceinline__ void multiply(const float* rows, const float* __restrict__ columns, float (&z)[3][4]) {
    EACH(s, 3) EACH(j, 4) z[s][j] = 0;
#pragma unroll 4
    for (int k = 0; k < WIDTH; k += 4) {
        float h[3][4], w[4];
        EACH(s, 3) load4(rows + s * STREAM + k, h[s]);
        EACH(i, 4) {
            load4(columns + (k + i) * WIDTH, w);
            EACH(s, 3) EACH(j, 4) z[s][j] += h[s][i] * w[j];
        }
    }
}

// u alone. With no derivatives to carry, the three streams are three different points.
extern "C" __global__ void __launch_bounds__(THREADS)
forward(const float* __restrict__ weights, const float* __restrict__ x, float* __restrict__ u, int points) {
    __shared__ __align__(16) float shared[LAYER];
    const int column = threadIdx.x % 16 * 4, row = threadIdx.x / 16;
    const long long first = (1LL * blockIdx.x * TILE + row) * 3;
    float* rows = shared + row * WIDTH;
    float h[3][4];
    EACH(s, 3) EACH(j, 4) {
        const float omega = TWO_PI * weights[FREQUENCY + (column + j) % FREQUENCIES];
        float sine, cosine;
        sincosf(omega * (first + s < points ? x[first + s] : 0), &sine, &cosine);
        h[s][j] = column < FREQUENCIES ? sine : cosine;
    }
    EACH(layer, DEPTH) {
        EACH(s, 3) store4(rows + s * STREAM + column, h[s]);
        __syncwarp();
        multiply(rows, weights + layer * MATRIX + column, h);
        __syncwarp();
        EACH(s, 3) EACH(j, 4) h[s][j] = tanhf(h[s][j] + weights[BIASES + layer * WIDTH + column + j]);
    }
    EACH(s, 3) EACH(c, 2) {
        float part = 0;
        EACH(j, 4) part += h[s][j] * weights[OUTPUT + (column + j) * 2 + c];
        part = sum_over_point(part);
        if (column == 0 && first + s < points) u[(first + s) * 2 + c] = part + weights[OUTPUT_BIAS + c];
    }
}

// Each block's share of the loss and the gradient.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
shares(const float* __restrict__ weights, const float* __restrict__ transposed, const float* __restrict__ xs,
       float* __restrict__ all_shares, float* __restrict__ steps, int points, int counts_as_step) {
    extern __shared__ __align__(16) float shared[];  // [DEPTH + 1][3][TILE][WIDTH]
    const int column = threadIdx.x % 16 * 4, row = threadIdx.x / 16;
    float* rows = shared + row * WIDTH;
    float* own = rows + column;
    if (counts_as_step && blockIdx.x == 0 && threadIdx.x == 0) *steps += 1;

    // A thread sums a 4 x 4 patch of each matrix and one bias over all points, and the rest over its own.
    float d_hidden[DEPTH][4][4] = {}, d_bias = 0;
    float d_output[4][2] = {}, d_frequency[4] = {}, d_output_bias[2] = {}, loss = 0;

    for (long long tile = blockIdx.x; tile * TILE < points; tile += gridDim.x) {
        const long long point = tile * TILE + row;
        const float x = point < points ? xs[point] : 0;
        float h[3][4], g[3][4];
        EACH(j, 4) {
            const float omega = TWO_PI * weights[FREQUENCY + (column + j) % FREQUENCIES];
            float sine, cosine;
            sincosf(omega * x, &sine, &cosine);
            h[0][j] = column < FREQUENCIES ? sine : cosine;
            h[1][j] = omega * (column < FREQUENCIES ? cosine : -sine);
            h[2][j] = -omega * omega * h[0][j];
        }
        EACH(layer, DEPTH) {
            EACH(s, 3) store4(own + layer * LAYER + s * STREAM, h[s]);
            __syncwarp();
            multiply(rows + layer * LAYER, weights + layer * MATRIX + column, h);
            EACH(j, 4) {
                const float t = tanhf(h[0][j] + weights[BIASES + layer * WIDTH + column + j]), d = 1 - t * t;
                h[2][j] = d * (h[2][j] - 2 * t * h[1][j] * h[1][j]);
                h[1][j] *= d;
                h[0][j] = t;
            }
        }

        float u[2], uxx[2], g_u[2], g_uxx[2];
        EACH(c, 2) {
            u[c] = uxx[c] = 0;
            EACH(j, 4) {
                u[c] += h[0][j] * weights[OUTPUT + (column + j) * 2 + c];
                uxx[c] += h[2][j] * weights[OUTPUT + (column + j) * 2 + c];
            }
            u[c] = sum_over_point(u[c]) + weights[OUTPUT_BIAS + c];
            uxx[c] = sum_over_point(uxx[c]);
        }
        const float residual[2] = {u[0] + Q_REAL * uxx[0] - Q_IMAG * uxx[1], u[1] + Q_IMAG * uxx[0] + Q_REAL * uxx[1]};
        EACH(c, 2) {
            g_u[c] = point < points ? residual[c] / points : 0;
            loss += g_u[c] * residual[c] / 2;
        }
        g_uxx[0] = Q_REAL * g_u[0] + Q_IMAG * g_u[1];
        g_uxx[1] = Q_REAL * g_u[1] - Q_IMAG * g_u[0];
        if (point == 0 || point == points - 1) {
            const float error[2] = {u[0] - (point ? FAR_REAL : 1), u[1] - (point ? FAR_IMAG : 0)};
            EACH(c, 2) g_u[c] += error[c] / 2, loss += error[c] * error[c] / 4;
        }
        EACH(c, 2) d_output_bias[c] += g_u[c];
        EACH(j, 4) {
            const float* w = weights + OUTPUT + (column + j) * 2;
            EACH(c, 2) d_output[j][c] += h[0][j] * g_u[c] + h[2][j] * g_uxx[c];
            g[0][j] = g_u[0] * w[0] + g_u[1] * w[1];
            g[1][j] = 0;
            g[2][j] = g_uxx[0] * w[0] + g_uxx[1] * w[1];
        }

        EACH(back, DEPTH) {
            const int layer = DEPTH - 1 - back;
            const float* inputs = shared + layer * LAYER;
            const float* gradients = inputs + LAYER;
            EACH(j, 4) {
                const float t = h[0][j], d = 1 - t * t, b = g[2][j] * h[1][j];
                g[0][j] = d * g[0][j] - 2 * (t * (g[1][j] * h[1][j] + g[2][j] * h[2][j]) + b * h[1][j]);
                g[1][j] = d * g[1][j] - 4 * t * b;
                g[2][j] *= d;
            }
            // The gradients take the place of this layer's outputs, once no thread reads those any more.
            __syncthreads();
            EACH(s, 3) store4(own + (layer + 1) * LAYER + s * STREAM, g[s]);
            __syncthreads();
#pragma unroll 4
            for (int r = 0; r < 3 * TILE; ++r) {
                float in[4], out[4];
                load4(inputs + r * WIDTH + row * 4, in);
                load4(gradients + r * WIDTH + column, out);
                EACH(i, 4) EACH(j, 4) d_hidden[layer][i][j] += in[i] * out[j];
            }
            if (threadIdx.x / WIDTH == layer) EACH(r, TILE) d_bias += gradients[r * WIDTH + threadIdx.x % WIDTH];
            multiply(gradients + row * WIDTH, transposed + layer * MATRIX + column, g);
            EACH(s, 3) load4(own + layer * LAYER + s * STREAM, h[s]);
        }
        EACH(j, 4) {
            const float omega = TWO_PI * weights[FREQUENCY + (column + j) % FREQUENCIES];
            d_frequency[j] += h[1][j] * (g[1][j] + x * (g[0][j] - omega * omega * g[2][j]))
                            + h[2][j] * (x * g[1][j] + 2 * g[2][j]);
        }
        __syncthreads();
    }

    float* share = all_shares + blockIdx.x * SHARE_STRIDE;
    EACH(layer, DEPTH) EACH(i, 4) store4(share + layer * MATRIX + (row * 4 + i) * WIDTH + column, d_hidden[layer][i]);
    share[BIASES + threadIdx.x] = d_bias;

    // What was summed per point is now summed over the rows, each laid out like the end of the flat vector.
    float* tail = shared + row * THREADS - OUTPUT;
    EACH(j, 4) EACH(c, 2) tail[OUTPUT + (column + j) * 2 + c] = d_output[j][c];
    EACH(j, 4) d_frequency[j] += __shfl_xor_sync(0xffffffff, d_frequency[j], 8);
    if (column < FREQUENCIES) EACH(j, 4) tail[FREQUENCY + column + j] = d_frequency[j] / weights[FREQUENCY + column + j];
    if (column == 0) tail[OUTPUT_BIAS] = d_output_bias[0], tail[OUTPUT_BIAS + 1] = d_output_bias[1], tail[LOSS] = loss;
    __syncthreads();
    if (OUTPUT + threadIdx.x <= LOSS) {
        float sum = 0;
        EACH(r, TILE) sum += shared[r * THREADS + threadIdx.x];
        share[OUTPUT + threadIdx.x] = sum;
    }
}

// Adds up the shares, in a fixed order so that runs repeat exactly, and takes a step of Adam if asked.
extern "C" __global__ void __launch_bounds__(THREADS)
update(float* __restrict__ weights, float* __restrict__ transposed, const float* __restrict__ all_shares,
       float* __restrict__ gradient, float* __restrict__ moments, const float* __restrict__ steps, int share_count,
       int takes_step) {
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i > LOSS) return;
    float g = 0;
#pragma unroll 8
    for (int block = 0; block < share_count; ++block) g += all_shares[block * SHARE_STRIDE + i];
    gradient[i] = g;
    if (!takes_step || i == LOSS) return;
    const float mean = moments[i] += (1 - BETA1) * (g - moments[i]);
    const float variance = moments[LOSS + i] += (1 - BETA2) * (g * g - moments[LOSS + i]);
    const float denominator = sqrtf(variance / (1 - powf(BETA2, *steps))) + EPSILON;
    const float weight = weights[i] -= LEARNING_RATE / (1 - powf(BETA1, *steps)) * mean / denominator;
    if (i < BIASES) transposed[i / MATRIX * MATRIX + i % WIDTH * WIDTH + i / WIDTH % WIDTH] = weight;
}

/* NN_OP_ATTENTION: every token attends to every other. */
#include "nn/cpu/head.h"

/* A head's scratch, and then a pointer for each token. */
static size_t thread_scratch_size(const cpu_head *head)
{
    return cpu_head_scratch_size(head) + head->columns * sizeof(char *);
}

static bool prepare(cpu_setup *setup, void **state, G_GNUC_UNUSED avo_error *err)
{
    cpu_head head = cpu_head_plan(setup, nn_shape_of(setup->graph, setup->op->in[0]).w);
    setup->scratch_size = setup->threads * thread_scratch_size(&head);
    *state = g_memdup2(&head, sizeof head);
    return true;
}

/* The block of queries from `first` on. `plane` counts heads over all samples. */
static void attend_block(cpu_head *head, const cpu_call *call, const char *const *tokens, int plane,
                         int first)
{
    int heads = call->op->transformer.heads, count = MIN(CPU_HEAD_QUERIES, head->keys - first);
    size_t size = nn_type_size(head->type), row = (size_t)(plane / heads) * head->keys + first;
    char *result = (char *)call->out[0].data + (row * head->channels + plane % heads * head->width) * size;
    cpu_query queries[CPU_HEAD_QUERIES];
    for (int q = 0; q < count; q++)
        queries[q] = (cpu_query){.token = tokens[first + q], .result = result + q * head->channels * size};
    cpu_head_attend(head, queries, count);

    if (first == 0 && call->out[1].data) {
        float *first_row = (float *)call->out[1].data + (size_t)plane * head->keys;
        for (int key = 0; key < head->keys; key++)
            first_row[key] = head->weights[key] / head->divisors[0];
    }
}

static void load_plane(cpu_head *head, const cpu_call *call, const char **tokens, int plane)
{
    int heads = call->op->transformer.heads;
    size_t size = nn_type_size(head->type), stride = (size_t)3 * head->channels * size;
    const char *first = (const char *)call->in[0].data + (size_t)(plane / heads) * head->keys * stride +
                        plane % heads * head->width * size;
    for (int key = 0; key < head->keys; key++)
        tokens[key] = first + key * stride;
    cpu_head_set_keys(head, tokens);
}

static int block_count(const cpu_head *head)
{
    return cpu_divide_up(head->keys, CPU_HEAD_QUERIES);
}

static void attend_blocks(const cpu_call *call, const void *state, cpu_range items, int thread)
{
    cpu_head head = *(const cpu_head *)state;
    char *scratch = (char *)call->scratch + thread * thread_scratch_size(&head);
    const char **tokens = (const char **)(scratch + cpu_head_scratch_size(&head));
    cpu_head_place(&head, scratch);
    for (size_t item = items.first; item < items.end; item++) {
        int plane = (int)item / block_count(&head), block = (int)item % block_count(&head);
        if (item == items.first || block == 0)
            load_plane(&head, call, tokens, plane);
        attend_block(&head, call, tokens, plane, block * CPU_HEAD_QUERIES);
    }
}

static bool run(const void *state, const cpu_call *call, G_GNUC_UNUSED avo_error *err)
{
    size_t planes = (size_t)call->in[0].shape.n * call->op->transformer.heads;
    cpu_parallel(call, planes * block_count(state), attend_blocks, state);
    return true;
}

const cpu_kernel cpu_attention = {.prepare = prepare, .release = g_free, .run = run};

#include "nn/cpu/onednn.h"

#include <dnnl_debug.h>

/* For calls that fail only on a bug. */
static void must(dnnl_status_t status)
{
    if (status != dnnl_success)
        g_error("oneDNN: %s", dnnl_status2str(status));
}

bool cpu_dnnl_check(dnnl_status_t status, const char *doing, avo_error *err)
{
    return status == dnnl_success || avo_fail(err, "oneDNN failed on %s: %s", doing, dnnl_status2str(status));
}

cpu_layout *cpu_layout_new(nn_type type, int rank, const dnnl_dims_t dims, const dnnl_dims_t strides)
{
    cpu_layout *layout;
    dnnl_data_type_t element = type == NN_BF16 ? dnnl_bf16 : dnnl_f32;
    must(strides ? dnnl_memory_desc_create_with_strides(&layout, rank, dims, element, strides)
                 : dnnl_memory_desc_create_with_tag(&layout, rank, dims, element, dnnl_format_tag_any));
    return layout;
}

cpu_attributes *cpu_attributes_new(bool rectifies)
{
    cpu_attributes *attributes;
    dnnl_post_ops_t ending;
    must(dnnl_post_ops_create(&ending));
    if (rectifies)
        must(dnnl_post_ops_append_eltwise(ending, dnnl_eltwise_relu, 0, 0));
    must(dnnl_primitive_attr_create(&attributes));
    must(dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user));
    must(dnnl_primitive_attr_set_post_ops(attributes, ending));
    dnnl_post_ops_destroy(ending);
    return attributes;
}

cpu_primitive *cpu_primitive_new(dnnl_status_t status, dnnl_primitive_desc_t descriptor, const char *what,
                                 avo_error *err)
{
    cpu_primitive *primitive = NULL;
    if (status == dnnl_success) {
        status = dnnl_primitive_create(&primitive, descriptor);
        dnnl_primitive_desc_destroy(descriptor);
    }
    return cpu_dnnl_check(status, what, err) ? primitive : NULL;
}

cpu_primitive *cpu_reorder_new(dnnl_engine_t engine, const cpu_layout *from, const cpu_layout *to,
                               avo_error *err)
{
    dnnl_primitive_desc_t descriptor = NULL;
    dnnl_status_t status = dnnl_reorder_primitive_desc_create(&descriptor, from, engine, to, engine, NULL);
    return cpu_primitive_new(status, descriptor, "a change of layout", err);
}

const cpu_layout *cpu_primitive_layout(const cpu_primitive *primitive, int argument)
{
    const_dnnl_primitive_desc_t descriptor;
    must(dnnl_primitive_get_primitive_desc(primitive, &descriptor));
    return dnnl_primitive_desc_query_md(descriptor, dnnl_query_exec_arg_md, argument);
}

size_t cpu_primitive_size(const cpu_primitive *primitive, int argument)
{
    return cpu_aligned(dnnl_memory_desc_get_size(cpu_primitive_layout(primitive, argument)));
}

bool cpu_primitive_run(const cpu_primitive *primitive, dnnl_stream_t stream, const cpu_argument *arguments,
                       avo_error *err)
{
    dnnl_engine_t engine;
    must(dnnl_stream_get_engine(stream, &engine));
    dnnl_exec_arg_t bound[8] = {0};
    int count = 0;
    for (const cpu_argument *argument = arguments; argument->name; argument++) {
        if (!argument->data)
            continue;
        bound[count].arg = argument->name;
        must(dnnl_memory_create(&bound[count++].memory, cpu_primitive_layout(primitive, argument->name),
                                engine, (void *)argument->data));
    }
    dnnl_status_t status = dnnl_primitive_execute(primitive, stream, count, bound);
    while (count > 0)
        dnnl_memory_destroy(bound[--count].memory);
    return cpu_dnnl_check(status, "running a primitive", err);
}

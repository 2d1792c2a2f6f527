/* oneDNN primitives, owned and checked. Several threads may run one primitive at once. */
#pragma once

#include <dnnl.h>

#include "nn/cpu/kernel.h"

typedef struct dnnl_memory_desc cpu_layout;
typedef struct dnnl_primitive_attr cpu_attributes;
typedef struct dnnl_primitive cpu_primitive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cpu_layout, dnnl_memory_desc_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cpu_attributes, dnnl_primitive_attr_destroy)

/* Fails with oneDNN's word for `status` unless it is success. */
AVO_CHECKED bool cpu_dnnl_check(dnnl_status_t status, const char *doing, avo_error *err);

/* Without strides, the primitive chooses the layout. */
cpu_layout *cpu_layout_new(nn_type type, int rank, const dnnl_dims_t dims, const dnnl_dims_t strides);

/* Attributes under which the caller gives the scratch space, and the primitive may end in a ReLU. */
cpu_attributes *cpu_attributes_new(bool rectifies);

/* Takes the status and the result of a call that made a primitive descriptor. Free with
 * dnnl_primitive_destroy. */
AVO_CHECKED cpu_primitive *cpu_primitive_new(dnnl_status_t status, dnnl_primitive_desc_t descriptor,
                                             const char *what, avo_error *err);
AVO_CHECKED cpu_primitive *cpu_reorder_new(dnnl_engine_t engine, const cpu_layout *from, const cpu_layout *to,
                                           avo_error *err);
const cpu_layout *cpu_primitive_layout(const cpu_primitive *primitive, int argument);
/* The bytes of an argument, such as DNNL_ARG_SCRATCHPAD, rounded up to keep what follows aligned. */
size_t cpu_primitive_size(const cpu_primitive *primitive, int argument);

typedef struct {
    int name;         /* DNNL_ARG_*; 0 ends a list */
    const void *data; /* NULL: left out */
} cpu_argument;

AVO_CHECKED bool cpu_primitive_run(const cpu_primitive *primitive, dnnl_stream_t stream,
                                   const cpu_argument *arguments, avo_error *err);

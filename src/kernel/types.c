/* The table of kernel types. R reads names, labels and parameters from here too. */
#include "kernel/node.h"

#include <string.h>

const kernel_type *const kernel_types[] = {
    /* Leaves */
    &rbf_type, &matern12_type, &matern32_type, &matern52_type, &matern_type,
    &rational_quadratic_type, &periodic_type, &spectral_type, &linear_type, &white_noise_type,
    &projection_type, &exchangeable_type, &autoregressive_type, &random_walk_type, &graph_type,
    &leroux_type,
    /* Composites */
    &sum_type, &product_type, &scale_type, &changepoint_type, &anisotropy_type, &derivative_type,
    NULL};

const kernel_type *find_kernel_type(const char *name) {
  const kernel_type *const *type = kernel_types;
  while (*type && strcmp((*type)->name, name) != 0) type++;
  return *type;
}

int type_parameter_count(const kernel_type *type) {
  int count = 0;
  while (count < TYPE_MOST_PARAMETERS && type->parameters[count].name) count++;
  return count;
}

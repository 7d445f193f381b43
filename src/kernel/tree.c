/* A kernel's parameters and storage, and its additive terms. */
#include "kernel/batch.h"
#include "kernel/embed.h"

static int count_parameters(const node *self) {
  int count = 0;
  for (int p = 0; p < TYPE_MOST_PARAMETERS; p++) count += self->parameters[p].length;
  for (int c = 0; c < self->child_count; c++) count += count_parameters(self->children[c]);
  return count;
}

/* Gives each node its place among the kernel's parameters and among a thread's arrays. */
static void lay_out(arena *memory, kernel *k, node *self) {
  const kernel_type *type = self->type;
  for (int p = 0; p < type_parameter_count(type); p++) {
    parameter *own = &self->parameters[p];
    own->first = k->parameter_count;
    for (int d = 0; d < own->length; d++) {
      k->values[own->first + d] = own->values[d];
      k->positive[own->first + d] = !type->parameters[p].real;
    }
    own->values = k->values + own->first;
    k->parameter_count += own->length;
  }
  const idx_t columns = self->column_count;
  self->first_array = k->arrays;
  k->arrays += PARENT_ARRAYS + type->arrays + type->arrays_per_column * columns;
  if (type->prepare)
    self->prepared =
        arena_keep_doubles(memory, type->prepared + type->prepared_per_column * columns);
  for (int c = 0; c < self->child_count; c++) lay_out(memory, k, self->children[c]);
}

static void prepare(const node *self) {
  if (self->type->prepare) self->type->prepare(self);
  for (int c = 0; c < self->child_count; c++) prepare(self->children[c]);
}

static void note_columns_and_cost(kernel *k, const node *self) {
  for (int d = 0; d < self->column_count; d++) k->reads[self->columns[d]] = true;
  k->nanoseconds +=
      self->type->nanoseconds + self->type->nanoseconds_per_column * self->column_count;
  for (int c = 0; c < self->child_count; c++) note_columns_and_cost(k, self->children[c]);
}

/* Sets the fields in which a view differs from the whole. */
static void set_root(arena *memory, kernel *k, node *root) {
  k->root = root;
  k->reads =
      memset(arena_keep(memory, k->columns, sizeof(bool)), 0, (size_t)k->columns * sizeof(bool));
  k->nanoseconds = 0;
  note_columns_and_cost(k, root);
  k->embedding_size = count_embedding_dimensions(memory, k);
}

kernel *kernel_from_tree(arena *memory, node *root, int columns) {
  const int count = count_parameters(root);
  kernel *k = arena_keep(memory, 1, sizeof *k);
  *k = (kernel){.columns = columns,
                .values = arena_keep_doubles(memory, count),
                .positive = arena_keep(memory, count, sizeof(bool))};
  lay_out(memory, k, root);
  prepare(root);
  set_root(memory, k, root);
  return k;
}

int kernel_parameter_count(const kernel *k) {
  return k->parameter_count;
}

void kernel_get_parameters(const kernel *k, double *values) {
  memcpy(values, k->values, (size_t)k->parameter_count * sizeof(double));
}

void kernel_set_parameters(kernel *k, const double *values) {
  const size_t bytes = (size_t)k->parameter_count * sizeof(double);
  if (memcmp(k->values, values, bytes) == 0) return;
  memcpy(k->values, values, bytes);
  prepare(k->root);
}

static bool take_types(kernel *k, node *self, const node *other) {
  const kernel_type *own = self->type, *next = other->type;
  bool suits = self->child_count == other->child_count &&
               (own == next || (own->radial && next->radial && own->arrays == next->arrays &&
                                own->prepared == next->prepared &&
                                type_parameter_count(own) == type_parameter_count(next)));
  if (suits) self->type = next;
  k->type_changes += suits && own != next;
  for (int c = 0; suits && c < self->child_count; c++)
    suits = take_types(k, self->children[c], other->children[c]);
  return suits;
}

bool kernel_become(kernel *k, const kernel *other) {
  if (k->parameter_count != other->parameter_count || !take_types(k, k->root, other->root))
    return false;
  kernel_set_parameters(k, other->values);
  return true;
}

idx_t kernel_type_changes(const kernel *k) {
  return k->type_changes;
}

bool kernel_parameter_is_positive(const kernel *k, int index) {
  return k->positive[index];
}

bool kernel_reads_column(const kernel *k, int column) {
  return k->reads[column];
}

static int count_terms(const node *self) {
  if (!self->type->additive) return 1;
  int count = 0;
  for (int c = 0; c < self->child_count; c++) count += count_terms(self->children[c]);
  return count;
}

int kernel_term_count(const kernel *k) {
  return count_terms(k->root);
}

/* Copies the additive nodes above the chosen terms, and shares the terms themselves. A copy points
 * at the same parameters and arrays as its original. NULL if nothing below is chosen. */
static node *keep_terms(arena *memory, node *self, const bool **chosen) {
  if (!self->type->additive) return *(*chosen)++ ? self : NULL;
  node *copy = arena_keep(memory, 1, sizeof *copy);
  *copy = *self;
  copy->children = arena_keep(memory, self->child_count, sizeof(node *));
  copy->child_count = 0;
  for (int c = 0; c < self->child_count; c++) {
    node *child = keep_terms(memory, self->children[c], chosen);
    if (child) copy->children[copy->child_count++] = child;
  }
  return copy->child_count > 0 ? copy : NULL;
}

const kernel *kernel_terms(arena *memory, const kernel *k, const bool *chosen) {
  node *root = keep_terms(memory, k->root, &chosen);
  if (!root) {
    root = arena_keep(memory, 1, sizeof *root);
    *root = (node){.type = &sum_type};
  }
  kernel *view = arena_keep(memory, 1, sizeof *view);
  *view = *k;
  set_root(memory, view, root);
  return view;
}

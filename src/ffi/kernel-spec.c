/* Kernel specifications from R to C, and the table of kernel types from C to R. */
#include "ffi/ffi.h"
#include "kernel/graph.h"
#include "kernel/jet.h"

#include <limits.h>
#include <string.h>

typedef struct {
  const int *index;
  int count;
} column_set;

typedef struct {
  arena *memory;
  idx_t nodes, parameters;
} reader;

__attribute__((noreturn)) static void damaged(const char *problem) {
  host_fail("model_format", "The kernel is damaged: %s. Create the object that holds it again.",
            problem);
}

/* Picks from `available` by R's positions. */
static column_set read_columns(arena *memory, SEXP positions, column_set available) {
  const idx_t count = Rf_xlength(positions);
  if (TYPEOF(positions) != INTSXP || count < 1 || count > available.count)
    damaged("its columns do not fit the inputs");
  int *index = arena_keep(memory, count, sizeof(int));
  for (idx_t d = 0; d < count; d++) {
    const int position = INTEGER_RO(positions)[d];
    if (position < 1 || position > available.count)
      damaged("it uses a column that the inputs lack");
    index[d] = available.index[position - 1];
  }
  return (column_set){index, (int)count};
}

static parameter read_parameter(reader *state, SEXP parameters, parameter_type type, int columns) {
  SEXP given = list_field(parameters, type.name);
  const int length = type.per_column && Rf_xlength(given) > 1 ? columns - type.skipped : 1;
  const double *values = read_doubles(given, length, type.name);
  for (int d = 0; d < length; d++)
    if (!type.real && values[d] <= 0) damaged("a parameter that must be positive is not");
  state->parameters += length;
  if (state->parameters > KERNEL_MOST_PARAMETERS) damaged("it has too many parameters");
  return (parameter){.values = values, .length = length};
}

static int count_children(SEXP children, int expected) {
  const idx_t count = TYPEOF(children) == VECSXP ? Rf_xlength(children) : -2;
  if (expected == TWO_OR_MORE ? count < 2 || count > KERNEL_MOST_NODES : count != expected)
    damaged("a part has the wrong number of children");
  return (int)count;
}

static const int *read_integers(SEXP x, idx_t length, int least, int most) {
  if (TYPEOF(x) != INTSXP || Rf_xlength(x) != length) damaged("its graph has the wrong fields");
  const int *values = INTEGER_RO(x);
  for (idx_t k = 0; k < length; k++)
    if (values[k] < least || values[k] > most) damaged("its graph names a node that it lacks");
  return values;
}

static void check_graph_memory(int size, int tables) {
  SEXP name = PROTECT(Rf_mkString("latentgp"));
  SEXP package = PROTECT(R_FindNamespace(name));
  SEXP r_size = PROTECT(Rf_ScalarInteger(size));
  SEXP r_tables = PROTECT(Rf_ScalarInteger(tables));
  Rf_eval(PROTECT(Rf_lang3(Rf_install("check_graph_memory"), r_size, r_tables)), package);
  UNPROTECT(5);
}

static graph *read_graph(arena *memory, SEXP spec) {
  const int size = read_count(list_field(spec, "size"), 1, INT_MAX, "graph$size");
  const idx_t entries = Rf_xlength(list_field(spec, "x"));
  graph *self = arena_keep(memory, 1, sizeof *self);
  *self = (graph){.size = size,
                  .entries = entries,
                  .i = read_integers(list_field(spec, "i"), entries, 1, size),
                  .j = read_integers(list_field(spec, "j"), entries, 1, size),
                  .x = read_doubles(list_field(spec, "x"), entries, "graph$x"),
                  .component = read_integers(list_field(spec, "component"), size, 0, size),
                  .check_memory = check_graph_memory};
  for (idx_t k = 0; k < entries; k++)
    if (self->i[k] < self->j[k]) damaged("its graph is not a lower triangle");
  return self;
}

static void attach_anisotropy(const node *self) {
  node *leaf = self->children[0];
  if (!leaf->type->radial || leaf->column_count != 2 || leaf->parameters[1].length != 1)
    damaged("anisotropy needs a kernel of distance in two columns, with one length scale");
  leaf->anisotropy = self;
}

static node *read_node(reader *state, SEXP spec, column_set columns, int depth) {
  if (depth > KERNEL_MOST_DEPTH || ++state->nodes > KERNEL_MOST_NODES)
    damaged("it is nested too deeply or has too many parts");
  const char *name = read_string(list_field(spec, "type"), "kernel$type");
  SEXP children = list_field(spec, "children");
  if (strcmp(name, "select") == 0) {
    count_children(children, 1);
    const column_set selected = read_columns(state->memory, list_field(spec, "columns"), columns);
    return read_node(state, VECTOR_ELT(children, 0), selected, depth + 1);
  }
  const kernel_type *type = find_kernel_type(name);
  if (!type) damaged("a part has an unknown type");
  node *self = arena_keep(state->memory, 1, sizeof *self);
  *self = (node){.type = type, .child_count = count_children(children, type->children)};
  column_set own = type->children == 0 ? columns : (column_set){0};
  if (type->own_column) own = read_columns(state->memory, list_field(spec, "column"), columns);
  if (type->own_column && own.count != 1) damaged("a part that reads one column names several");
  if (type->width == TWO_OR_MORE ? own.count < 2 : type->width > 0 && own.count != type->width)
    damaged("a part receives the wrong number of columns");
  if (type->has_graph) self->graph = read_graph(state->memory, list_field(spec, "graph"));
  self->columns = own.index;
  self->column_count = own.count;
  for (int p = 0; p < type_parameter_count(type); p++)
    self->parameters[p] =
        read_parameter(state, list_field(spec, "parameters"), type->parameters[p], own.count);
  self->children = arena_keep(state->memory, self->child_count, sizeof(node *));
  for (int c = 0; c < self->child_count; c++)
    self->children[c] = read_node(state, VECTOR_ELT(children, c), columns, depth + 1);
  if (type == &anisotropy_type) attach_anisotropy(self);
  return self;
}

kernel *read_kernel(arena *memory, SEXP spec, int columns) {
  if (columns < 1) damaged("its inputs have no columns");
  int *all = arena_keep(memory, columns, sizeof(int));
  for (int c = 0; c < columns; c++) all[c] = c;
  node *root = read_node(&(reader){.memory = memory}, spec, (column_set){all, columns}, 1);
  return kernel_from_tree(memory, root, columns);
}

static SEXP describe_type(const kernel_type *type) {
  const char *fields[] = {"label",   "children", "additive",       "own_column",
                          "names",   "unit",     "positive",       "per_column",
                          "skipped", "radial",   "differentiable", ""};
  const int count = type_parameter_count(type);
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, fields));
  set_field(out, "label", Rf_mkString(type->label));
  set_field(out, "children",
            Rf_ScalarInteger(type->children == TWO_OR_MORE ? NA_INTEGER : type->children));
  set_field(out, "additive", Rf_ScalarLogical(type->additive));
  set_field(out, "own_column", Rf_ScalarLogical(type->own_column));
  set_field(out, "radial", Rf_ScalarLogical(type->radial));
  set_field(out, "differentiable", Rf_ScalarLogical(has_input_derivatives(type)));
  set_field(out, "skipped", Rf_allocVector(INTSXP, count));
  set_field(out, "names", Rf_allocVector(STRSXP, count));
  set_field(out, "unit", Rf_allocVector(STRSXP, count));
  set_field(out, "positive", Rf_allocVector(LGLSXP, count));
  set_field(out, "per_column", Rf_allocVector(LGLSXP, count));
  for (int p = 0; p < count; p++) {
    SEXP names = list_field(out, "names"), units = list_field(out, "unit");
    SET_STRING_ELT(names, p, Rf_mkChar(type->parameters[p].name));
    SET_STRING_ELT(units, p, Rf_mkChar(type->parameters[p].unit));
    LOGICAL(list_field(out, "positive"))[p] = !type->parameters[p].real;
    LOGICAL(list_field(out, "per_column"))[p] = type->parameters[p].per_column;
    INTEGER(list_field(out, "skipped"))[p] = type->parameters[p].skipped;
  }
  UNPROTECT(1);
  return out;
}

SEXP ffi_kernel_types(void) {
  int count = 0;
  while (kernel_types[count]) count++;
  SEXP out = PROTECT(Rf_allocVector(VECSXP, count)), names = PROTECT(Rf_allocVector(STRSXP, count));
  for (int t = 0; t < count; t++) {
    SET_VECTOR_ELT(out, t, describe_type(kernel_types[t]));
    SET_STRING_ELT(names, t, Rf_mkChar(kernel_types[t]->name));
  }
  Rf_setAttrib(out, R_NamesSymbol, names);
  UNPROTECT(2);
  return out;
}

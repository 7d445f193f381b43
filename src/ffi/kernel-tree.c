/* Checks a kernel as R holds it, and lists its nodes and parameters. R/kernel-tree.R says what the
 * lists hold, and words the faults. Nearly every call starts here, and a walk in R would cost more
 * than a small fit. */
#include "ffi/ffi.h"
#include "kernel/node.h"

#include <R_ext/Utils.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Input columns, counting from 1. There are none while the inputs are not known. */
typedef struct {
  const int *index;
  int count;
} column_set;

typedef struct {
  SEXP kernel, entry, parameters;
  const char *type, *prefix;
  column_set columns;
  int term; /* 0 above the additive terms */
  bool carries_variance;
} part;

typedef struct {
  SEXP types, fault; /* `fault` is NULL if nobody asks which it is */
  part *parts;
  int count, terms;
  idx_t parameters;
} walk;

static bool is_plain_list(SEXP x) {
  return TYPEOF(x) == VECSXP && !Rf_isObject(x);
}

static bool entry_flag(const part *self, const char *name, int position) {
  return LOGICAL_RO(list_field(self->entry, name))[position] != 0;
}

static const char *entry_string(const part *self, const char *name, int position) {
  return CHAR(STRING_ELT(list_field(self->entry, name), position));
}

static int skipped_columns(const part *self, int p) {
  return INTEGER_RO(list_field(self->entry, "skipped"))[p];
}

static bool has_type(const part *self, const char *type) {
  return strcmp(self->type, type) == 0;
}

/* Records a fault, about a parameter or a column where `position` is not 0. Always false. */
static bool fail(const walk *state, const part *self, const char *kind, int position) {
  if (!state->fault) return false;
  set_field(state->fault, "kind", Rf_mkString(kind));
  set_field(state->fault, "prefix", Rf_mkString(self->prefix));
  set_field(state->fault, "node", self->kernel);
  set_field(state->fault, "position", Rf_ScalarInteger(position));
  set_field(state->fault, "width", Rf_ScalarInteger(self->columns.count));
  return false;
}

static bool check_shape(const walk *state, part *self) {
  SEXP type = list_field(self->kernel, "type"), children = list_field(self->kernel, "children");
  const bool typed = Rf_inherits(self->kernel, "gaussianprocesses_kernel") &&
                     TYPEOF(type) == STRSXP && Rf_xlength(type) == 1;
  self->type = typed ? CHAR(STRING_ELT(type, 0)) : "";
  self->entry = list_field(state->types, self->type);
  if (Rf_isNull(self->entry)) return fail(state, self, "type", 0);
  const int expected = Rf_asInteger(list_field(self->entry, "children"));
  const idx_t count = is_plain_list(children) ? Rf_xlength(children) : -1;
  if (expected == NA_INTEGER ? count < 2 : count != expected)
    return fail(state, self, "children", 0);
  self->parameters = list_field(self->kernel, "parameters");
  SEXP names = Rf_getAttrib(self->parameters, R_NamesSymbol);
  const idx_t wanted = Rf_xlength(list_field(self->entry, "names"));
  bool same = is_plain_list(self->parameters) && Rf_xlength(self->parameters) == wanted &&
              Rf_xlength(names) == wanted;
  for (int p = 0; same && p < wanted; p++)
    same = strcmp(CHAR(STRING_ELT(names, p)), entry_string(self, "names", p)) == 0;
  return same || fail(state, self, "parameters", 0);
}

/* Narrows the part's columns to those at the positions in one of its fields. */
static bool pick_columns(const walk *state, part *self, const char *field) {
  SEXP positions = list_field(self->kernel, field);
  if (TYPEOF(positions) != INTSXP || Rf_isObject(positions) || Rf_xlength(positions) == 0)
    return fail(state, self, "columns", 0);
  const int count = Rf_length(positions);
  int *index = memcpy(R_alloc(count, sizeof(int)), INTEGER_RO(positions), count * sizeof(int));
  R_qsort_int(index, 1, count);
  for (int d = 0; d < count; d++)
    if (index[d] <= (d == 0 ? 0 : index[d - 1])) return fail(state, self, "columns", 0);
  if (self->columns.count == 0) return true;
  if (index[count - 1] > self->columns.count) return fail(state, self, "reach", index[count - 1]);
  for (int d = 0; d < count; d++) index[d] = self->columns.index[INTEGER_RO(positions)[d] - 1];
  self->columns = (column_set){index, count};
  return true;
}

static bool check_parameters(const walk *state, const part *self) {
  for (int p = 0; p < Rf_length(self->parameters); p++) {
    SEXP value = VECTOR_ELT(self->parameters, p);
    const idx_t count = Rf_xlength(value), width = self->columns.count;
    const double least = entry_flag(self, "positive", p) ? 0 : -INFINITY;
    bool sound = TYPEOF(value) == REALSXP && !Rf_isObject(value) &&
                 (count == 1 || (count > 1 && entry_flag(self, "per_column", p)));
    for (idx_t d = 0; sound && d < count; d++)
      sound = isfinite(REAL_RO(value)[d]) && REAL_RO(value)[d] > least;
    if (!sound) return fail(state, self, "value", p + 1);
    if (count > 1 && width > 0 && count != width - skipped_columns(self, p))
      return fail(state, self, "width", p + 1);
  }
  return true;
}

/* The two strings, and then `number` between two more unless it is 0. R frees the result. */
static const char *joined(const char *first, const char *second, const char *before, int number,
                          const char *after) {
  const size_t room = strlen(first) + strlen(second) + strlen(before) + strlen(after) + 12;
  char *text = R_alloc(room, 1);
  if (number == 0)
    snprintf(text, room, "%s%s", first, second);
  else
    snprintf(text, room, "%s%s%s%d%s", first, second, before, number, after);
  return text;
}

static bool visit(walk *state, part self, int depth) {
  if (!check_shape(state, &self)) return false;
  for (int p = 0; p < Rf_length(self.parameters); p++)
    state->parameters += Rf_xlength(VECTOR_ELT(self.parameters, p));
  if (depth > KERNEL_MOST_DEPTH || state->count == KERNEL_MOST_NODES ||
      state->parameters > KERNEL_MOST_PARAMETERS)
    return fail(state, &self, "size", 0);
  if (self.term == 0 && !entry_flag(&self, "additive", 0)) self.term = ++state->terms;
  if (has_type(&self, "select") && !pick_columns(state, &self, "columns")) return false;
  part child = self;
  if (entry_flag(&self, "own_column", 0)) {
    if (Rf_xlength(list_field(self.kernel, "column")) != 1) return fail(state, &self, "column", 0);
    if (!pick_columns(state, &self, "column")) return false;
  }
  if (!check_parameters(state, &self)) return false;
  if (self.term == 0) self.term = state->terms + 1;
  if (state->parts) state->parts[state->count] = self;
  state->count++;
  SEXP children = list_field(self.kernel, "children");
  const bool numbered = Rf_isNull(list_field(self.entry, "prefixes"));
  for (int c = 0; c < Rf_length(children); c++) {
    child.kernel = VECTOR_ELT(children, c);
    if (state->fault)
      child.prefix = numbered ? joined(self.prefix, "", "kernel", c + 1, ".")
                              : joined(self.prefix, entry_string(&self, "prefixes", c), "", 0, "");
    /* A scaling sets the size of its child, and a product's first factor that of the others. */
    child.carries_variance = self.carries_variance && !has_type(&self, "scale") &&
                             (c == 0 || !has_type(&self, "product"));
    if (!visit(state, child, depth + 1)) return false;
  }
  return true;
}

static SEXP column_vector(column_set columns) {
  if (columns.count == 0) return R_NilValue;
  SEXP out = Rf_allocVector(INTSXP, columns.count);
  memcpy(INTEGER(out), columns.index, columns.count * sizeof(int));
  return out;
}

static SEXP list_nodes(const walk *state) {
  SEXP out = PROTECT(Rf_allocVector(VECSXP, state->count));
  for (int k = 0; k < state->count; k++) {
    const part *self = state->parts + k;
    const char *fields[] = {"kernel", "entry", "prefix", "columns", ""};
    SEXP item = SET_VECTOR_ELT(out, k, Rf_mkNamed(VECSXP, fields));
    set_field(item, "kernel", self->kernel);
    set_field(item, "entry", self->entry);
    set_field(item, "prefix", Rf_mkString(self->prefix));
    set_field(item, "columns", column_vector(self->columns));
  }
  UNPROTECT(1);
  return out;
}

/* Writes the rows of one parameter of a part from `row` on, and returns the next row. */
static idx_t write_rows(SEXP table, idx_t row, const part *self, int leaf, int p) {
  SEXP value = VECTOR_ELT(self->parameters, p);
  const int count = Rf_length(value);
  const char *name = entry_string(self, "names", p), *unit = entry_string(self, "unit", p);
  const bool amplitude = strcmp(unit, "variance") == 0 || strcmp(unit, "slope_variance") == 0;
  for (int d = 0; d < count; d++, row++) {
    column_set columns = self->columns;
    if (count > 1 && columns.count > 0)
      columns = (column_set){columns.index + d + skipped_columns(self, p), 1};
    const char *path = joined(self->prefix, name, "[", count > 1 ? d + 1 : 0, "]");
    SET_STRING_ELT(list_field(table, "path"), row, Rf_mkChar(path));
    REAL(list_field(table, "value"))[row] = REAL_RO(value)[d];
    LOGICAL(list_field(table, "positive"))[row] = entry_flag(self, "positive", p);
    SET_STRING_ELT(list_field(table, "unit"), row, Rf_mkChar(unit));
    SET_VECTOR_ELT(list_field(table, "columns"), row, column_vector(columns));
    INTEGER(list_field(table, "leaf"))[row] = leaf;
    INTEGER(list_field(table, "term"))[row] = self->term;
    LOGICAL(list_field(table, "carries_variance"))[row] = amplitude && self->carries_variance;
  }
  return row;
}

static SEXP list_parameters(const walk *state) {
  const char *fields[] = {"path", "value", "positive",         "unit", "columns",
                          "leaf", "term",  "carries_variance", ""};
  const SEXPTYPE types[] = {STRSXP, REALSXP, LGLSXP, STRSXP, VECSXP, INTSXP, INTSXP, LGLSXP};
  SEXP table = PROTECT(Rf_mkNamed(VECSXP, fields));
  for (int f = 0; f < Rf_length(table); f++)
    SET_VECTOR_ELT(table, f, Rf_allocVector(types[f], state->parameters));
  idx_t row = 0;
  for (int k = 0; k < state->count; k++)
    for (int p = 0; p < Rf_length(state->parts[k].parameters); p++)
      row = write_rows(table, row, state->parts + k, k + 1, p);
  UNPROTECT(1);
  return table;
}

/* `width` is the number of input columns, or NULL. */
static part root_part(SEXP spec, SEXP width) {
  const int count = Rf_isNull(width) ? 0 : read_count(width, 0, INT32_MAX, "width");
  int *all = (int *)R_alloc(count, sizeof(int));
  for (int d = 0; d < count; d++) all[d] = d + 1;
  return (part){spec, .prefix = "", .columns = {all, count}, .carries_variance = true};
}

/* `types` is kernel_types(). */
SEXP ffi_kernel_is_sound(SEXP spec, SEXP types, SEXP width) {
  return Rf_ScalarLogical(visit(&(walk){.types = types}, root_part(spec, width), 1));
}

/* The result has the `kind` of the first fault with its details, or else what is `wanted` as its
 * `value`: "nodes" or "parameters". */
SEXP ffi_kernel_walk(SEXP spec, SEXP types, SEXP width, SEXP wanted) {
  const char *fields[] = {"kind", "value", "prefix", "node", "position", "width", ""};
  const char *what = read_string(wanted, "wanted");
  const part root = root_part(spec, width);
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, fields));
  walk state = {.types = types, .fault = out};
  if (visit(&state, root, 1)) {
    /* The first walk has counted the parts. */
    state = (walk){types, out, .parts = (part *)R_alloc(state.count, sizeof(part))};
    visit(&state, root, 1);
    set_field(out, "value",
              strcmp(what, "nodes") == 0 ? list_nodes(&state) : list_parameters(&state));
  }
  UNPROTECT(1);
  return out;
}
